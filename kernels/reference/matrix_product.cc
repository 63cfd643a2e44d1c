#include "kernels/reference/matrix_product.h"

#ifdef HONE_HAS_OPENBLAS
#include <cblas.h>

#include <algorithm>
#include <limits>
#include <mutex>
#endif

namespace hone::kernels::reference {
namespace {

void product_by_loops(const ProductShape& shape, Factor a, Factor b, float* c, bool accumulate) {
  const auto [rows, columns, depth] = shape;
  const int64_t a_step = a.transposed ? rows : 1;
  const int64_t b_step = b.transposed ? 1 : columns;
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t j = 0; j < columns; ++j) {
      const int64_t a_first = a.transposed ? i : i * depth;
      const int64_t b_first = b.transposed ? j * depth : j;
      double sum = accumulate ? c[i * columns + j] : 0;
      for (int64_t k = 0; k < depth; ++k) {
        sum += double{a.data[a_first + k * a_step]} * b.data[b_first + k * b_step];
      }
      c[i * columns + j] = static_cast<float>(sum);
    }
  }
}

}  // namespace

void matrix_product(const ProductShape& shape, Factor a, Factor b, float* c, bool accumulate) {
#ifdef HONE_HAS_OPENBLAS
  // BLAS counts in 32 bits, and prints a complaint about the row length of an empty matrix.
  const auto [least, most] = std::minmax({shape.rows, shape.columns, shape.depth});
  if (least > 0 && most <= std::numeric_limits<blasint>::max()) {
    const auto rows = static_cast<blasint>(shape.rows);
    const auto columns = static_cast<blasint>(shape.columns);
    const auto depth = static_cast<blasint>(shape.depth);
    // OpenBLAS's serial build hands out its buffers with no lock, so two callers spoil each
    // other's.
    static std::mutex one_at_a_time;
    const std::lock_guard lock(one_at_a_time);
    cblas_sgemm(CblasRowMajor, a.transposed ? CblasTrans : CblasNoTrans,
                b.transposed ? CblasTrans : CblasNoTrans, rows, columns, depth, 1, a.data,
                a.transposed ? rows : depth, b.data, b.transposed ? depth : columns,
                accumulate ? 1 : 0, c, columns);
    return;
  }
#endif
  product_by_loops(shape, a, b, c, accumulate);
}

std::string_view matrix_product_provider() {
#ifdef HONE_HAS_OPENBLAS
  return "OpenBLAS";
#else
  return "plain loops";
#endif
}

}  // namespace hone::kernels::reference
