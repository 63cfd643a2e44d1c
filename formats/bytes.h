// Between bytes, the characters that protobuf and JSON libraries speak in, and numbers.
#pragma once

#include <bit>
#include <charconv>
#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace hone::core {

static_assert(std::endian::native == std::endian::little,
              "the formats are little-endian, and tensors are copied in and out as they are");

inline std::string_view as_characters(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline std::vector<std::byte> to_bytes(std::string_view characters) {
  const auto bytes = std::as_bytes(std::span(characters));
  return {bytes.begin(), bytes.end()};
}

// Absent unless all of `digits` is a decimal number that fits.
template <typename Integer>
std::optional<Integer> parse_integer(std::string_view digits) {
  Integer value = 0;
  const char* end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, value);
  if (error != std::errc() || stop != end) return std::nullopt;
  return value;
}

}  // namespace hone::core
