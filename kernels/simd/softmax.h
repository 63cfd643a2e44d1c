// Softmax and cross-entropy over rows of adjacent elements.
#pragma once

#include <cstdint>

namespace hone::kernels {

void softmax(const float* x, float* y, int64_t rows, int64_t columns, bool logarithm);
void softmax_gradient(const float* dy, const float* y, float* dx, int64_t rows, int64_t columns,
                      bool logarithm);

// Returns the sum of the rows' losses, and writes its gradient times `factor`.
double cross_entropy(const float* logits, const float* labels, float* gradient, int64_t rows,
                     int64_t classes, float factor);

}  // namespace hone::kernels
