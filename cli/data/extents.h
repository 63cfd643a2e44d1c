#pragma once

#include <cstdint>
#include <vector>

#include "cli/output/text.h"
#include "cli/refusal.h"
#include "hone/hone.hpp"

namespace hone::cli {

// `unit` times the product of the extents. Refuses a product that overflows.
inline int64_t volume(const Shape& shape, int64_t unit = 1) {
  for (const int64_t extent : shape) {
    if (__builtin_mul_overflow(unit, extent, &unit)) {
      refuse("the shape {} is too large", shape_text(shape));
    }
  }
  return unit;
}

inline std::vector<int64_t> without_unit_axes(const Shape& shape) {
  std::vector<int64_t> extents(shape.begin(), shape.end());
  std::erase(extents, 1);
  return extents;
}

// A shape with no axes stays as it is.
inline Shape with_batch(Shape shape, int64_t batch) {
  if (!shape.empty()) shape[0] = batch;
  return shape;
}

}  // namespace hone::cli
