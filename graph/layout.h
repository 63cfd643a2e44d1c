// Where a tensor's elements lie in memory.
//
// A layout is dense, and stores the axes in any order. One axis may be blocked: cut into blocks of
// 16 whose elements are adjacent, so that an image is [C/16][N][H][W][16] and a filter is
// [K/16][R][S][C][16]. The last block is padded; padding may hold anything, NaN included, and never
// reaches a real element. A Transpose only renames a layout's axes, and so do most Reshapes.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "graph/shape.h"

namespace hone::core {

inline constexpr int64_t kBlock = 16;

struct Layout {
  static constexpr int kNoAxis = -1;

  // In floats. The blocked axis's is from one block to the next.
  Integers strides;
  int blocked_axis = kNoAxis;

  static Layout row_major(const Shape& shape);
  // `order` lists the axes from the outermost to the innermost. The blocks stand at the blocked
  // axis's place in it, and a block's 16 lanes lie inside all axes.
  static Layout ordered(const Shape& shape, std::span<const int> order, int blocked_axis = kNoAxis);

  [[nodiscard]] bool blocked() const { return blocked_axis != kNoAxis; }
  // The floats from the first element to the one at `index` along `axis`.
  [[nodiscard]] int64_t offset(int axis, int64_t index) const {
    return axis == blocked_axis ? index / kBlock * strides[axis] + index % kBlock
                                : index * strides[axis];
  }
};

// The floats to allocate: always a whole number of blocks.
int64_t storage_size(const Shape& shape, const Layout& layout);

// Whether both layouts put every element in the same place.
bool same_places(const Shape& shape, const Layout& a, const Layout& b);

Layout transposed(const Layout& layout, std::span<const int> order);

// The layout under which the same memory has the shape `to`, if there is one. A blocked axis has to
// survive whole as one axis, even where its extent is 1; other axes of extent 1 come and go.
std::optional<Layout> reshaped(const Shape& from, const Layout& layout, const Shape& to);

// Copies every element to its place in another layout, and zeroes the padding of its blocks. An
// unblocked side needs only element_count() floats. For the API's edge, not for a tuned step.
void rearrange(const Shape& shape, const float* from, const Layout& from_layout, float* to,
               const Layout& to_layout);

}  // namespace hone::core
