// Layer norm along lines that are adjacent elements, or the channels of a blocked image.
#pragma once

#include <cstdint>

namespace hone::kernels {

// Element i of line r lies at r * line_stride + i / 16 * block_stride + i % 16.
struct Lines {
  int64_t count;
  int64_t length;
  int64_t line_stride;
  int64_t block_stride;
};

// `factors` has one element for each line.
void layer_norm(const Lines& lines, float epsilon, const float* x, float* y, float* factors);
void layer_norm_gradient(const Lines& lines, const float* dy, const float* y, const float* factors,
                         float* dx);

}  // namespace hone::kernels
