#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/simd/matrix.h"

namespace hone::kernels {

struct Range {
  int64_t first = 0;
  int64_t count = 0;

  [[nodiscard]] int64_t end() const { return first + count; }
  // One of `parts` parts whose sizes differ by 1 at most.
  [[nodiscard]] Range part(int64_t index, int64_t parts) const {
    const int64_t start = count * index / parts;
    return {first + start, count * (index + 1) / parts - start};
  }
  // Up to `most`, from `start` on.
  [[nodiscard]] Range from(int64_t start, int64_t most) const {
    return {start, std::min(most, end() - start)};
  }
  [[nodiscard]] Range within(Range other) const {
    const int64_t start = std::max(first, other.first);
    return {start, std::min(end(), other.end()) - start};
  }
  // The same fraction of `to` as this is of `whole`, roughly.
  [[nodiscard]] Range scaled(int64_t whole, int64_t to) const {
    return Range{first * to / whole, divide_up(count * to, whole)}.within({0, to});
  }
};

// The size, at most about `most`, that cuts `total` into even pieces that are whole `unit`s.
constexpr int64_t even_size(int64_t total, int64_t most, int64_t unit = 1) {
  return divide_up(divide_up(total, divide_up(total, most)), unit) * unit;
}

// The channels, of so many, in some blocks.
inline Range channels_in(Range blocks, int64_t channels) {
  return Range{blocks.first * kBlock, blocks.count * kBlock}.within({0, channels});
}

}  // namespace hone::kernels
