// Batch norm by the batch's own statistics, in two passes and in double. The axis is the channels'.
#pragma once

#include "kernels/reference/strided.h"

namespace hone::kernels::reference {

// The variance is the biased one.
void batch_norm(const AroundAxis& shape, float epsilon, const float* x, const float* scale,
                const float* shift, float* y, float* mean, float* variance);

void batch_norm_grad(const AroundAxis& shape, float epsilon, const float* dy, const float* x,
                     const float* scale, const float* mean, const float* variance, float* dx,
                     float* dscale, float* dshift);

}  // namespace hone::kernels::reference
