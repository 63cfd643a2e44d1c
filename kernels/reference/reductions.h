// Sums, softmax, layer norm and cross-entropy. All accumulate in double.
#pragma once

#include <cstdint>

#include "kernels/reference/strided.h"

namespace hone::kernels::reference {

// Each axis has its extent in one of `kept` and `summed`, and 1 in the other. `y` is row-major.
void sum(Extents kept, Extents summed, float factor, Strided<const float> x, float* y);

double sum_of_squares(int64_t count, const float* x);

void softmax(const AroundAxis& shape, bool logarithm, const float* x, float* y);

void softmax_grad(const AroundAxis& shape, bool logarithm, const float* dy, const float* y,
                  float* dx);

// `factor` is [outer][inner].
void layer_norm(const AroundAxis& shape, float epsilon, const float* x, float* y, float* factor);
void layer_norm_grad(const AroundAxis& shape, const float* dy, const float* y, const float* factor,
                     float* dx);

// Returns the mean loss over the rows, and writes its gradient. Labels have to be in range.
float cross_entropy(int64_t rows, int64_t classes, float smoothing, const float* logits,
                    const float* labels, float* dlogits);

}  // namespace hone::kernels::reference
