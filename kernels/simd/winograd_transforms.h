// The transforms of Winograd's F(4x4, 3x3): a 4x4 tile of outputs costs 36 multiplications a
// channel pair in place of 144.
//
// The points are 0, +-5/8, +-3/2 and infinity, which round about half as much as the usual 0, +-1,
// +-2.
#pragma once

#include <cstdint>

#include "kernels/simd/lookahead.h"

namespace hone::kernels {

inline constexpr int64_t kWinogradTile = 4;
inline constexpr int64_t kWinogradSide = 6;
inline constexpr int64_t kWinogradPoints = kWinogradSide * kWinogradSide;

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
  kFilter,             // 3x3 taps to points
  kOutput,             // points to 4x4 outputs
  kOutputGradient,     // 4x4 gradients to points
  kFilterGradient,     // points to 3x3 gradients
  kAddFilterGradient,  // the same, added to what is there
};

void transform(WinogradTransform kind, const Squares<const float>& from, const Squares<float>& to,
               int64_t count, Lookahead& lookahead);

}  // namespace hone::kernels
