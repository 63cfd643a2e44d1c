#pragma once

#include <cstdint>

#include "kernels/elementwise.h"
#include "kernels/reference/strided.h"

namespace hone::kernels::reference {

void unary(const Unary& f, int64_t count, const float* x, float* y);

// dx = dy * f'(x). `at` is f(x) for kClip, kSigmoid, kExp, kSqrt and kTanh, and else x.
void unary_grad(const Unary& f, int64_t count, const float* dy, const float* at, float* dx);

// `y` is row-major.
void binary(BinaryFunction function, Extents shape, Strided<const float> a, Strided<const float> b,
            float* y);

void dropout(const DropoutMask& mask, int64_t count, const float* x, float* y);

// state = keep * state + take * x
void blend(float keep, float take, int64_t count, const float* x, float* state);

}  // namespace hone::kernels::reference
