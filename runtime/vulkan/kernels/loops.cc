#include "runtime/vulkan/kernels/loops.h"

#include <algorithm>
#include <cstdlib>

namespace hone::core::vulkan {

Walk walk_of(const Value& value) {
  Walk walk = {value.layout, Shape(value.shape.size()), {}};
  for (const int64_t extent : value.shape) walk.step.push_back(extent > 1 ? 1 : 0);
  return walk;
}

Walk flat_walk(int64_t floats) { return walk_of({{floats}, Layout::row_major({floats})}); }

Shape only_axis(const Shape& extents, int axis) {
  Shape line(extents.size(), 1);
  line[axis] = extents[axis];
  return line;
}

Shape without_axis(Shape extents, int axis) {
  extents[axis] = 1;
  return extents;
}

Loops::Loops(const Shape& extents, const std::vector<Walk>& walks, size_t leader) {
  std::vector<Loop> axes;
  for (int axis = 0; axis < std::ssize(extents); ++axis) {
    Loop loop = {extents[axis]};
    for (size_t i = 0; i < walks.size(); ++i) {
      const auto& [layout, start, step] = walks[i];
      if (axis == layout.blocked_axis) {
        block_strides_.at(i) = layout.strides[axis];
        origin_.blocked_index.at(i) = start[axis];
        loop.step.blocked_index.at(i) = step[axis];
      } else {
        origin_.offset.at(i) += start[axis] * layout.strides[axis];
        loop.step.offset.at(i) = step[axis] * layout.strides[axis];
      }
    }
    if (loop.extent != 1) axes.push_back(loop);
  }
  const auto distance = [&](const Loop& loop) {
    return std::abs(loop.step.offset.at(leader) + loop.step.blocked_index.at(leader));
  };
  std::stable_sort(axes.begin(), axes.end(),
                   [&](const Loop& a, const Loop& b) { return distance(a) < distance(b); });
  for (const Loop& loop : axes) {
    if (!loops_.empty() && continues(loops_.back(), loop)) {
      loops_.back().extent *= loop.extent;
    } else {
      loops_.push_back(loop);
    }
  }
}

bool Loops::continues(const Loop& inner, const Loop& outer) {
  for (size_t i = 0; i < inner.step.offset.size(); ++i) {
    if (outer.step.offset[i] != inner.step.offset[i] * inner.extent ||
        outer.step.blocked_index[i] != inner.step.blocked_index[i] * inner.extent) {
      return false;
    }
  }
  return true;
}

int64_t Loops::inner_distance(size_t walk) const {
  if (loops_.empty()) return 0;
  const Place& step = loops_.front().step;
  return std::abs(step.offset.at(walk) + step.blocked_index.at(walk));
}

Parameters Loops::parameters_of(const Lanes& lanes) {
  return Parameters::of(lanes[0], lanes[1], lanes[2], lanes[3]);
}

Parameters Loops::origin() const {
  return Parameters::of(parameters_of(origin_.offset), parameters_of(origin_.blocked_index),
                        parameters_of(block_strides_));
}

Parameters Loops::parameters(bool at_least_one) const {
  Parameters all;
  for (const auto& [extent, step] :
       loops_.empty() && at_least_one ? std::vector{Loop{1}} : loops_) {
    all.add(Divisor{extent}, parameters_of(step.offset), parameters_of(step.blocked_index));
  }
  return all;
}

}  // namespace hone::core::vulkan
