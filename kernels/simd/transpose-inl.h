#if defined(HONE_KERNELS_SIMD_TRANSPOSE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef HONE_KERNELS_SIMD_TRANSPOSE_INL_H_
#undef HONE_KERNELS_SIMD_TRANSPOSE_INL_H_
#else
#define HONE_KERNELS_SIMD_TRANSPOSE_INL_H_
#endif

#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hone::kernels::HWY_NAMESPACE {

// A square with the side of D's vectors. Sorting the even lanes of all rows ahead of the odd ones
// rotates each element's index by one bit, so a few such rounds swap its row and column.
template <typename D>
HWY_INLINE void transpose_square(D d, const float* from, int64_t from_stride, float* to,
                                 int64_t to_stride) {
  constexpr int kSide = hn::MaxLanes(D());
  std::array<hn::Vec<D>, kSide> rows;
#pragma GCC unroll 16
  for (int i = 0; i < kSide; ++i) rows[i] = hn::LoadU(d, from + i * from_stride);
#pragma GCC unroll 4
  for (int round = 1; round < kSide; round *= 2) {
    const auto before = rows;
#pragma GCC unroll 8
    for (int i = 0; i < kSide / 2; ++i) {
      rows[i] = hn::ConcatEven(d, before[2 * i + 1], before[2 * i]);
      rows[kSide / 2 + i] = hn::ConcatOdd(d, before[2 * i + 1], before[2 * i]);
    }
  }
#pragma GCC unroll 16
  for (int i = 0; i < kSide; ++i) hn::StoreU(rows[i], d, to + i * to_stride);
}

// to[column * to_stride + row] = from[row * from_stride + column]
template <typename D>
HWY_INLINE void transpose_plane(D d, const float* from, int64_t from_stride, float* to,
                                int64_t to_stride, int64_t rows, int64_t columns) {
  constexpr int64_t kSide = hn::MaxLanes(D());
  const int64_t whole_rows = rows / kSide * kSide;
  const int64_t whole_columns = columns / kSide * kSide;
  for (int64_t row = 0; row < whole_rows; row += kSide) {
    for (int64_t column = 0; column < whole_columns; column += kSide) {
      transpose_square(d, from + row * from_stride + column, from_stride,
                       to + column * to_stride + row, to_stride);
    }
  }
  for (int64_t row = whole_rows; row < rows; ++row) {
    for (int64_t column = 0; column < whole_columns; ++column) {
      to[column * to_stride + row] = from[row * from_stride + column];
    }
  }
  for (int64_t column = whole_columns; column < columns; ++column) {
    for (int64_t row = 0; row < rows; ++row) {
      to[column * to_stride + row] = from[row * from_stride + column];
    }
  }
}

}  // namespace hone::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
