#if defined(HONE_KERNELS_SIMD_TRANSPOSE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef HONE_KERNELS_SIMD_TRANSPOSE_INL_H_
#undef HONE_KERNELS_SIMD_TRANSPOSE_INL_H_
#else
#define HONE_KERNELS_SIMD_TRANSPOSE_INL_H_
#endif

#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hone::kernels::HWY_NAMESPACE {

// to[column * to_stride + row] = from[row * from_stride + column], in squares of four.
HWY_INLINE void transpose_plane(const float* from, int64_t from_stride, float* to,
                                int64_t to_stride, int64_t rows, int64_t columns) {
  const hn::Full128<float> d;
  const int64_t whole_rows = rows / 4 * 4;
  const int64_t whole_columns = columns / 4 * 4;
  for (int64_t row = 0; row < whole_rows; row += 4) {
    for (int64_t column = 0; column < whole_columns; column += 4) {
      const float* in = from + row * from_stride + column;
      const auto r0 = hn::LoadU(d, in);
      const auto r1 = hn::LoadU(d, in + from_stride);
      const auto r2 = hn::LoadU(d, in + 2 * from_stride);
      const auto r3 = hn::LoadU(d, in + 3 * from_stride);
      const auto low02 = hn::InterleaveLower(d, r0, r2);
      const auto low13 = hn::InterleaveLower(d, r1, r3);
      const auto high02 = hn::InterleaveUpper(d, r0, r2);
      const auto high13 = hn::InterleaveUpper(d, r1, r3);
      float* out = to + column * to_stride + row;
      hn::StoreU(hn::InterleaveLower(d, low02, low13), d, out);
      hn::StoreU(hn::InterleaveUpper(d, low02, low13), d, out + to_stride);
      hn::StoreU(hn::InterleaveLower(d, high02, high13), d, out + 2 * to_stride);
      hn::StoreU(hn::InterleaveUpper(d, high02, high13), d, out + 3 * to_stride);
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
