// Follows an axis, or the batch inside one, through a reshape or a transpose.
//
// A reshape keeps the row-major order, so an index survives it exactly where the new shape has an
// axis with the same number of elements ahead of it.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "graph/shape.h"

namespace hone::core {

// The axis of `to` that is `axis` of `from`, unless the reshape splits it or merges it.
std::optional<int> reshaped_axis(const Shape& from, int axis, const Shape& to);

int transposed_axis(std::span<const int> order, int axis);

// Where a value holds its samples: the extent of `axis` is outer * samples * inner.
struct BatchAxis {
  int axis = 0;
  int64_t outer = 1;
  bool operator==(const BatchAxis&) const = default;
};

// The places in `to` of the batch of `from`, ascending. There is none if the reshape spreads the
// samples over two axes, and there can be several only for one sample.
std::vector<BatchAxis> reshaped_batch(const Shape& from, BatchAxis batch, int64_t samples,
                                      const Shape& to);

}  // namespace hone::core
