#include "cli/output/text.h"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <cmath>

namespace hone::cli {
namespace {

bool is_safe(char32_t code) {
  const bool control = code < 0x20 || (code >= 0x7F && code < 0xA0);
  const bool reorders = code == 0x061C || code == 0x200E || code == 0x200F ||
                        (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  const bool surrogate = code >= 0xD800 && code < 0xE000;
  return !control && !reorders && !surrogate && code <= 0x10FFFF;
}

// The bytes of the character that `text` starts with, or 0 where it is unsafe or malformed.
size_t safe_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const size_t length = std::countl_one(lead);
  if (length == 0) return is_safe(lead) ? 1 : 0;
  if (length == 1 || length > 4 || length > text.size()) return 0;

  char32_t code = lead & (0x7FU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if ((byte & 0xC0) != 0x80) return 0;
    code = code << 6 | (byte & 0x3F);
  }
  constexpr std::array<char32_t, 5> kLeastOfLength = {0, 0, 0x80, 0x800, 0x10000};
  return code >= kLeastOfLength[length] && is_safe(code) ? length : 0;
}

std::string escaped(std::string_view text, bool keep_line_breaks) {
  std::string result;
  while (!text.empty()) {
    const size_t length = keep_line_breaks && text[0] == '\n' ? 1 : safe_length(text);
    if (length == 0) result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    result += text.substr(0, length);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return result;
}

}  // namespace

std::string printable(std::string_view text) { return escaped(text, false); }

std::string printable_lines(std::string_view text) { return escaped(text, true); }

std::string shape_text(const Shape& shape) {
  std::vector<std::string> extents;
  for (const int64_t extent : shape) {
    extents.push_back(extent == HONE_UNKNOWN ? "?" : std::to_string(extent));
  }
  return fmt::format("[{}]", fmt::join(extents, ", "));
}

std::string size_text(uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  const auto size = static_cast<double>(bytes);
  if (size < kMebibyte) return fmt::format("{:.1f} KiB", size / 1024);
  return fmt::format("{:.1f} MiB", size / kMebibyte);
}

std::string duration_text(double seconds) {
  if (seconds < 1e-3) return fmt::format("{:.1f} us", seconds * 1e6);
  if (seconds < 1) return fmt::format("{:.2f} ms", seconds * 1e3);
  if (seconds < 60) return fmt::format("{:.1f} s", seconds);
  const int64_t whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{} min {} s", whole / 60, whole % 60);
  return fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
}

std::string count_text(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", fmt::group_digits(count), noun, count == 1 ? "" : "s");
}

std::string_view backend_name(Backend backend) {
  if (backend == Backend::kVulkan) return "vulkan";
  return backend == Backend::kCpu ? "cpu" : "reference";
}

}  // namespace hone::cli
