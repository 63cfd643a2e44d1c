#pragma once

#include <cstdint>

#include "kernels/window.h"

namespace hone::kernels::reference {

// Calls `visit(tap, input_pixel)` for each tap of one output pixel's window that is not padding.
// Taps and pixels are numbered row by row.
template <typename Visit>
void for_each_tap(const ConvShape& shape, int64_t output_pixel, const Visit& visit) {
  const WindowAxis& height = shape.height;
  const WindowAxis& width = shape.width;
  const int64_t output_row = output_pixel / width.output;
  const int64_t output_column = output_pixel % width.output;
  for (int64_t r = 0; r < height.size; ++r) {
    const int64_t row = height.position(output_row, r);
    if (row < 0 || row >= height.input) continue;
    for (int64_t s = 0; s < width.size; ++s) {
      const int64_t column = width.position(output_column, s);
      if (column >= 0 && column < width.input)
        visit(r * width.size + s, row * width.input + column);
    }
  }
}

inline int64_t input_pixels(const ConvShape& shape) {
  return shape.height.input * shape.width.input;
}

inline int64_t output_pixels(const ConvShape& shape) {
  return shape.height.output * shape.width.output;
}

}  // namespace hone::kernels::reference
