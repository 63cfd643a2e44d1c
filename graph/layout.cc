#include "graph/layout.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>

namespace hone::core {
namespace {

int rank_of(const Shape& shape) { return static_cast<int>(shape.size()); }

// Neighbouring axes that memory cannot tell from one long axis. A blocked axis is a run of its own.
struct Run {
  int64_t extent;
  int64_t stride;
  bool blocked;
};

// From the last axis to the first, after an empty run. Axes of extent 1 belong to none.
std::vector<Run> runs_of(const Shape& shape, const Layout& layout) {
  std::vector<Run> runs = {{.extent = 1, .stride = 1, .blocked = false}};
  for (int axis = rank_of(shape) - 1; axis >= 0; --axis) {
    if (shape[axis] == 1) continue;
    Run& last = runs.back();
    const bool blocked = axis == layout.blocked_axis;
    if (!blocked && !last.blocked && layout.strides[axis] == last.stride * last.extent) {
      last.extent *= shape[axis];
    } else {
      runs.push_back({.extent = shape[axis], .stride = layout.strides[axis], .blocked = blocked});
    }
  }
  return runs;
}

int nearest_unit_axis(const Shape& shape, int target) {
  int nearest = Layout::kNoAxis;
  for (int axis = 0; axis < rank_of(shape); ++axis) {
    if (shape[axis] != 1) continue;
    if (nearest == Layout::kNoAxis || std::abs(axis - target) < std::abs(nearest - target)) {
      nearest = axis;
    }
  }
  return nearest;
}

// Copies a tensor in lines of up to 16 elements along one axis. One side has a line in one cache
// line, and the other walks 16 cache lines side by side, so that each is fetched about once.
class LineCopy {
 public:
  LineCopy(const Shape& shape, const Layout& from, const Layout& to)
      : shape_(shape), from_(from), to_(to) {
    for (int axis = 0; axis < rank_of(shape); ++axis) {
      if (shape[axis] > 1) axes_.at(axis_count_++) = axis;
    }
    const auto end = axes_.begin() + axis_count_;
    std::sort(axes_.begin(), end, [&](int a, int b) { return to.offset(a, 1) > to.offset(b, 1); });
    const auto lanes = std::find(axes_.begin(), end, from.blocked_axis);
    if (lanes == end) return;
    // Rows a multiple of 4 KiB apart share one set of the cache, which cannot hold 16.
    const bool rows_collide = to.offset(*lanes, 1) % 1024 == 0 && shape[end[-1]] >= kBlock;
    if (!rows_collide) std::rotate(lanes, lanes + 1, end);
  }

  void run(const float* from, float* to) const {
    const int axis = axes_[axis_count_ - 1];
    for (int64_t first = 0; first < shape_[axis]; first += kBlock) {
      const Line line = {.length = std::min(kBlock, shape_[axis] - first),
                         .from_step = from_.offset(axis, 1),
                         .to_step = to_.offset(axis, 1)};
      copy(0, line, from + from_.offset(axis, first), to + to_.offset(axis, first));
    }
  }

 private:
  struct Line {
    int64_t length;
    int64_t from_step;
    int64_t to_step;
  };

  void copy(int depth, Line line, const float* from, float* to) const {
    if (depth == axis_count_ - 1) {
#pragma GCC unroll 16
      for (int64_t i = 0; i < line.length; ++i) to[i * line.to_step] = from[i * line.from_step];
      return;
    }
    const int axis = axes_[depth];
    for (int64_t i = 0; i < shape_[axis]; ++i) {
      copy(depth + 1, line, from + from_.offset(axis, i), to + to_.offset(axis, i));
    }
  }

  const Shape& shape_;
  const Layout& from_;
  const Layout& to_;
  std::array<int, kMaxRank> axes_ = {};  // those longer than 1, in loop order; the line's is last
  int axis_count_ = 0;
};

// The floats from the first element to just past the last, of a tensor that is not empty.
int64_t span_of(const Shape& shape, const Layout& layout) {
  int64_t last = 0;
  for (int axis = 0; axis < rank_of(shape); ++axis) last += layout.offset(axis, shape[axis] - 1);
  return last + 1;
}

}  // namespace

Layout Layout::row_major(const Shape& shape) {
  ShortList<int> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  return ordered(shape, order);
}

Layout Layout::ordered(const Shape& shape, std::span<const int> order, int blocked_axis) {
  Layout layout = {.strides = Integers(shape.size()), .blocked_axis = blocked_axis};
  int64_t stride = layout.blocked() ? kBlock : 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    layout.strides[*axis] = stride;
    stride *= *axis == blocked_axis ? divide_up(shape[*axis], kBlock) : shape[*axis];
  }
  return layout;
}

int64_t storage_size(const Shape& shape, const Layout& layout) {
  return element_count(shape) == 0 ? 0 : round_up(span_of(shape, layout), kBlock);
}

bool same_places(const Shape& shape, const Layout& a, const Layout& b) {
  if (element_count(shape) == 0) return true;
  // Along any axis, the step inside a block and the step between blocks decide every offset.
  for (int axis = 0; axis < rank_of(shape); ++axis) {
    for (const int64_t index : {int64_t{1}, kBlock}) {
      if (index < shape[axis] && a.offset(axis, index) != b.offset(axis, index)) return false;
    }
  }
  return true;
}

Layout transposed(const Layout& layout, std::span<const int> order) {
  Layout result;
  for (const int axis : order) {
    if (axis == layout.blocked_axis) result.blocked_axis = static_cast<int>(result.strides.size());
    result.strides.push_back(layout.strides[axis]);
  }
  return result;
}

std::optional<Layout> reshaped(const Shape& from, const Layout& layout, const Shape& to) {
  if (element_count(from) != element_count(to)) return std::nullopt;
  if (element_count(from) == 0) return Layout::row_major(to);

  // The new axes, from the last, have to cut each run into whole parts.
  Layout result = {.strides = Integers(to.size())};
  const std::vector<Run> runs = runs_of(from, layout);
  auto run = runs.begin();
  int64_t taken = 1;  // of the run's extent
  for (int axis = rank_of(to) - 1; axis >= 0; --axis) {
    if (to[axis] > 1 && taken == run->extent) {
      ++run;
      taken = 1;
      if (run->blocked && to[axis] != run->extent) return std::nullopt;
      if (run->blocked) result.blocked_axis = axis;
    }
    result.strides[axis] = run->stride * taken;
    taken *= to[axis];
    if (run->extent % taken != 0) return std::nullopt;
  }

  if (layout.blocked() && from[layout.blocked_axis] == 1) {
    result.blocked_axis = nearest_unit_axis(to, layout.blocked_axis);
    if (!result.blocked()) return std::nullopt;
    result.strides[result.blocked_axis] = layout.strides[layout.blocked_axis];
  }
  return result;
}

void rearrange(const Shape& shape, const float* from, const Layout& from_layout, float* to,
               const Layout& to_layout) {
  const int64_t count = element_count(shape);
  if (count == 0) return;
  if (to_layout.blocked() && shape[to_layout.blocked_axis] % kBlock != 0) {
    std::fill_n(to, storage_size(shape, to_layout), 0.0F);
  }
  if (same_places(shape, from_layout, to_layout) && span_of(shape, to_layout) == count) {
    std::copy_n(from, count, to);
  } else {
    LineCopy(shape, from_layout, to_layout).run(from, to);
  }
}

}  // namespace hone::core
