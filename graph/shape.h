#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "graph/short_list.h"

namespace hone::core {

using Integers = ShortList<int64_t>;
using Shape = Integers;

inline constexpr int kMaxRank = 8;

// The product of the extents. Fails on a negative extent, and on a product so large that a size in
// bytes could overflow.
int64_t element_count(std::span<const int64_t> shape);

// "[1, 3, 224, 224]"
std::string to_string(std::span<const int64_t> shape);

// NumPy's broadcasting. Fails, naming both shapes, where they do not fit.
Shape broadcast(const Shape& a, const Shape& b);

constexpr int64_t divide_up(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr int64_t round_up(int64_t value, int64_t multiple) {
  return divide_up(value, multiple) * multiple;
}

}  // namespace hone::core
