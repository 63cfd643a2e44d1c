// Values as people read them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "hone/hone.hpp"

namespace hone::cli {

inline constexpr double kMebibyte = 1024 * 1024;

// Text from a file, made safe for a terminal: control characters, marks that reorder text, and
// bytes that are not UTF-8 are spelled out as \xNN.
std::string printable(std::string_view text);
// The same, with line breaks kept.
std::string printable_lines(std::string_view text);

// "[?, 3, 224, 224]"
std::string shape_text(const Shape& shape);
// "12.5 MiB"
std::string size_text(uint64_t bytes);
// "8.20 ms", "3 min 20 s"
std::string duration_text(double seconds);
// "1 step", "1,875 steps"
std::string count_text(int64_t count, std::string_view noun);

std::string_view backend_name(Backend backend);

}  // namespace hone::cli
