// The nests of shaders/include/loops.glsl.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "runtime/vulkan/dispatch.h"

namespace hone::core::vulkan {

// How an operand is visited: index i on an axis is its element start + i * step. Axes of extent 1
// have step 0, and so broadcast.
struct Walk {
  Layout layout;
  Shape start;
  Shape step;
};

Walk walk_of(const Value& value);
// Over so many floats in a row.
Walk flat_walk(int64_t floats);

// These extents on that axis alone, and on all others.
Shape only_axis(const Shape& extents, int axis);
Shape without_axis(Shape extents, int axis);

class Loops {
 public:
  // Over `extents`, which may be fewer than the walks' axes. The innermost loop is the one along
  // which walk number `leader` is adjacent, and neighbours that memory cannot tell apart are one.
  Loops(const Shape& extents, const std::vector<Walk>& walks, size_t leader = 0);

  [[nodiscard]] int64_t count() const { return std::ssize(loops_); }
  // These two are 1 and 0 where there is no loop.
  [[nodiscard]] int64_t inner_extent() const { return loops_.empty() ? 1 : loops_.front().extent; }
  [[nodiscard]] int64_t inner_distance(size_t walk) const;

  [[nodiscard]] Parameters origin() const;
  // With no loop at all, `at_least_one` gives one of a single turn.
  [[nodiscard]] Parameters parameters(bool at_least_one = false) const;

 private:
  using Lanes = std::array<int64_t, 4>;  // by walk
  struct Place {
    Lanes offset = {};
    Lanes blocked_index = {};
  };
  struct Loop {
    int64_t extent;
    Place step;
  };

  static Parameters parameters_of(const Lanes& lanes);
  static bool continues(const Loop& inner, const Loop& outer);

  Place origin_;
  Lanes block_strides_ = {};
  std::vector<Loop> loops_;
};

}  // namespace hone::core::vulkan
