// The transforms of Winograd's F(4x4, 3x3): a 4x4 tile of outputs costs 36 multiplications a
// channel pair in place of 144. The same points give F(2x2, 5x5), at 36 in place of 100.
//
// The points are 0, +-5/8, +-3/2 and infinity, which round about half as much as the usual 0, +-1,
// +-2.
#pragma once

#include <cstdint>

#include "kernels/simd/lookahead.h"

namespace hone::kernels {

inline constexpr int64_t kWinogradSide = 6;
inline constexpr int64_t kWinogradPoints = kWinogradSide * kWinogradSide;

// The side of a tile of outputs, for a filter whose side is 3 or 5.
constexpr int64_t winograd_tile(int64_t filter_side) { return kWinogradSide + 1 - filter_side; }

// Where some squares of one block lie, plain or transformed. The strides are in floats.
template <typename Float>
struct Squares {
  Float* data;
  int64_t column_stride;
  int64_t line_stride;
  int64_t square_stride;

  // NOLINTNEXTLINE(google-explicit-constructor): as float* becomes const float*
  operator Squares<const Float>() const {
    return {data, column_stride, line_stride, square_stride};
  }
};

enum class WinogradTransform {
  kInput,              // 6x6 inputs to points
  kFilter,             // taps to points
  kOutput,             // points to outputs
  kOutputGradient,     // the outputs' gradients to points
  kFilterGradient,     // points to the taps' gradients
  kAddFilterGradient,  // the same, added to what is there
};

void transform(WinogradTransform kind, int64_t filter_side, const Squares<const float>& from,
               const Squares<float>& to, int64_t count, Lookahead& lookahead);

}  // namespace hone::kernels
