#if defined(HONE_KERNELS_SIMD_TRANSPOSE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef HONE_KERNELS_SIMD_TRANSPOSE_INL_H_
#undef HONE_KERNELS_SIMD_TRANSPOSE_INL_H_
#else
#define HONE_KERNELS_SIMD_TRANSPOSE_INL_H_
#endif

#include <algorithm>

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

// In squares of D's side, the last of which overlap the ones before.
template <typename D>
HWY_NOINLINE void transpose_in_squares(D d, const float* from, int64_t from_stride, float* to,
                                       int64_t to_stride, int64_t rows, int64_t columns) {
  constexpr int64_t kSide = hn::MaxLanes(D());
  for (int64_t r = 0; r < rows; r += kSide) {
    for (int64_t c = 0; c < columns; c += kSide) {
      const int64_t row = std::min(r, rows - kSide);
      const int64_t column = std::min(c, columns - kSide);
      transpose_square(d, from + row * from_stride + column, from_stride,
                       to + column * to_stride + row, to_stride);
    }
  }
}

// to[column * to_stride + row] = from[row * from_stride + column]
HWY_INLINE void transpose_plane(const float* from, int64_t from_stride, float* to,
                                int64_t to_stride, int64_t rows, int64_t columns) {
  const int64_t side = std::min(rows, columns);
  if (side >= kLanes)
    return transpose_in_squares(Tag(), from, from_stride, to, to_stride, rows, columns);
  if (side >= 4) {
    return transpose_in_squares(hn::Full128<float>(), from, from_stride, to, to_stride, rows,
                                columns);
  }
  if (columns == side) {  // the longer loop goes inside
    for (int64_t column = 0; column < columns; ++column) {
      for (int64_t row = 0; row < rows; ++row)
        to[column * to_stride + row] = from[row * from_stride + column];
    }
    return;
  }
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column)
      to[column * to_stride + row] = from[row * from_stride + column];
  }
}

}  // namespace hone::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
