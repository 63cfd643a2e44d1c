// The functions that kernels apply element by element.
#pragma once

namespace hone::kernels {

enum class UnaryFunction {
  kAffine,       // alpha * x + beta
  kClip,         // to [alpha, beta]
  kHardSigmoid,  // alpha * x + beta, clipped to [0, 1]
  kHardSwish,
  kSilu,
  kSigmoid,
  kExp,
  kSqrt,
};

struct Unary {
  UnaryFunction function;
  float alpha = 0;
  float beta = 0;
};

enum class BinaryFunction { kAdd, kSubtract, kMultiply, kDivide };

}  // namespace hone::kernels
