#include "graph/printable.h"

#include <array>
#include <bit>
#include <optional>

namespace hone::core {
namespace {

struct Character {
  char32_t code;
  size_t length;
};

// Absent where `bytes` do not start with well-formed UTF-8.
std::optional<Character> first_character(std::string_view bytes) {
  const auto lead = static_cast<unsigned char>(bytes[0]);
  const size_t length = std::countl_one(lead);
  if (length == 0) return Character{lead, 1};
  if (length == 1 || length > 4 || length > bytes.size()) return std::nullopt;

  char32_t code = lead & (0x7FU >> length);
  for (const char byte : bytes.substr(1, length - 1)) {
    if ((byte & 0xC0) != 0x80) return std::nullopt;
    code = code << 6 | (byte & 0x3F);
  }
  constexpr std::array<char32_t, 5> kLeastOfLength = {0, 0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xD800 && code < 0xE000;
  if (code < kLeastOfLength[length] || is_surrogate || code > 0x10FFFF) return std::nullopt;
  return Character{code, length};
}

std::string keeping_only(bool (*is_fit)(char32_t), std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string result;
  result.reserve(bytes.size());
  while (!bytes.empty()) {
    const std::optional<Character> next = first_character(bytes);
    if (next && is_fit(next->code)) {
      result += bytes.substr(0, next->length);
      bytes.remove_prefix(next->length);
    } else {
      result += {'\\', 'x', kDigits[bytes[0] >> 4 & 15], kDigits[bytes[0] & 15]};
      bytes.remove_prefix(1);
    }
  }
  return result;
}

bool is_only_shown(char32_t code) {
  const bool controls = code < 0x20 || (code >= 0x7F && code < 0xA0);
  const bool reorders = code == 0x061C || code == 0x200E || code == 0x200F ||
                        (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return !controls && !reorders;
}

}  // namespace

std::string as_utf8(std::string_view bytes) {
  return keeping_only([](char32_t code) { return code != 0; }, bytes);
}

std::string printable(std::string_view bytes) { return keeping_only(is_only_shown, bytes); }

}  // namespace hone::core
