// Softmax and cross-entropy along lines.
#pragma once

#include "kernels/simd/lines.h"

namespace hone::kernels {

void softmax(const Lines& lines, bool logarithm, const float* x, float* y);
void softmax_gradient(const Lines& lines, bool logarithm, const float* dy, const float* y,
                      float* dx);

// Returns the sum of the lines' losses, and writes its gradient times `factor`.
double cross_entropy(const Lines& lines, float factor, float smoothing, const float* logits,
                     const float* labels, float* gradient);

}  // namespace hone::kernels
