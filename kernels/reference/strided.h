// Walks over tensors whose elements lie at any strides. A stride of 0 broadcasts.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace hone::kernels::reference {

using Extents = std::span<const int64_t>;
using Strides = std::span<const int64_t>;

template <typename Element>
struct Strided {
  Element* data;
  Strides strides;
};

// Calls `visit(offsets)` for each index into `shape`, in row-major order, with its offset under
// each of `strides`.
template <size_t kTensors, typename Visit>
void for_each_index(Extents shape, const std::array<Strides, kTensors>& strides, const Visit& visit,
                    size_t axis = 0, std::array<int64_t, kTensors> offsets = {}) {
  if (shape.empty()) return visit(offsets);
  for (int64_t index = 0; index < shape[axis]; ++index) {
    if (axis + 1 == shape.size()) {
      visit(offsets);
    } else {
      for_each_index(shape, strides, visit, axis + 1, offsets);
    }
    for (size_t i = 0; i < kTensors; ++i) offsets[i] += strides[i][axis];
  }
}

// A row-major tensor seen around one of its axes, as [outer][extent][inner].
struct AroundAxis {
  int64_t outer;
  int64_t extent;
  int64_t inner;

  [[nodiscard]] int64_t offset(int64_t before, int64_t index, int64_t after) const {
    return (before * extent + index) * inner + after;
  }
};

inline void copy(Extents shape, Strided<const float> from, Strided<float> to) {
  for_each_index<2>(shape, {from.strides, to.strides},
                    [&](const auto& at) { to.data[at[1]] = from.data[at[0]]; });
}

}  // namespace hone::kernels::reference
