// Pooling of [N][C][H][W] images.
#pragma once

#include "kernels/window.h"

namespace hone::kernels::reference {

// `winner` gets the first largest tap of each window, numbered row by row. Padding never wins.
void max_pool(const ConvShape& shape, const float* x, float* y, float* winner);
void max_pool_grad(const ConvShape& shape, const float* dy, const float* winner, float* dx);

void sum_pool(const ConvShape& shape, const float* x, float* y);
void sum_pool_grad(const ConvShape& shape, const float* dy, float* dx);

}  // namespace hone::kernels::reference
