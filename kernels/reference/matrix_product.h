// The reference kernels' one matrix product: OpenBLAS's where that is built in, and otherwise plain
// loops that accumulate in double.
#pragma once

#include <cstdint>
#include <string_view>

namespace hone::kernels::reference {

// A dense row-major matrix, to be used as it is or as its transpose.
struct Factor {
  const float* data;
  bool transposed = false;
};

struct ProductShape {
  int64_t rows;
  int64_t columns;
  int64_t depth;
};

// c = a * b, or c += a * b. As used, a is [rows, depth] and b is [depth, columns].
void matrix_product(const ProductShape& shape, Factor a, Factor b, float* c,
                    bool accumulate = false);

// "OpenBLAS" or "plain loops"
std::string_view matrix_product_provider();

}  // namespace hone::kernels::reference
