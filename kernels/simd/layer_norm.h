// Layer norm along lines.
#pragma once

#include "kernels/simd/lines.h"

namespace hone::kernels {

// `factors` has one element for each line.
void layer_norm(const Lines& lines, float epsilon, const float* x, float* y, float* factors);
void layer_norm_gradient(const Lines& lines, const float* dy, const float* y, const float* factors,
                         float* dx);

}  // namespace hone::kernels
