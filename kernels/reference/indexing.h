// Reads and writes through indices, which are in range and may count from the end.
#pragma once

#include <cstdint>

#include "kernels/reference/strided.h"

namespace hone::kernels::reference {

// Element i of the row-major tensor of `shape` belongs to the table's element that has i's
// coordinates, but for the one along `axis`, which `indices` holds.
struct Indexing {
  Extents shape;
  Strided<const float> indices;
  Strides table_strides;
  int axis;
  int64_t table_extent;  // along the axis
};

void gather(const Indexing& indexing, const float* table, float* y);

// Adds to what the table holds.
void scatter_add(const Indexing& indexing, const float* dy, float* table);

}  // namespace hone::kernels::reference
