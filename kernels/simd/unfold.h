// The copies that turn an unblocked image into a stem's im2col matrix, transposed.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/simd/matrix.h"

namespace hone::kernels {

// Evenly spaced pixels of one channel, times `scale`, plus `shift`.
struct Pixels {
  const float* from;
  int64_t line_step;
  int64_t column_step;
  int64_t lines;
  int64_t columns;
  float scale;
  float shift;
};

// Copies them into lines that are `pitch` apart. Reads nothing beyond the last of them.
void pick(const Pixels& pixels, float* to, int64_t pitch);

// Row i of `to` is the floats from offsets[i] on.
void unfold(const float* from, std::span<const int64_t> offsets, int64_t blocks, Matrix to);

}  // namespace hone::kernels
