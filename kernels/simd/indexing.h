// Work on planes in which an element's place matters.
#pragma once

#include <cstdint>

#include "kernels/elementwise.h"
#include "kernels/simd/planes.h"

namespace hone::kernels {

// The axis of a table along which indices count. They are in range, and may count from the end.
struct IndexedAxis {
  int64_t extent;
  int64_t stride;

  [[nodiscard]] int64_t offset(float index) const {
    return (static_cast<int64_t>(index) + (index < 0 ? extent : 0)) * stride;
  }
};

// out = a[b]
void gather(const IndexedAxis& axis, const Plane& plane);
// out[b] += a
void scatter_add(const IndexedAxis& axis, const Plane& plane);
// out = a, or 0. An element's row-major index is how far b has come from `origin`; b is not read.
void drop(const DropoutMask& mask, const float* origin, const Plane& plane);

}  // namespace hone::kernels
