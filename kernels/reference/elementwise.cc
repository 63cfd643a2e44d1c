#include "kernels/reference/elementwise.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace hone::kernels::reference {
namespace {

// NaN stays NaN, and crossed bounds give the upper one, as in ONNX.
float clip(float x, float low, float high) { return std::min(std::max(x, low), high); }

float sigmoid(float x) { return 1 / (1 + std::exp(-x)); }

float value_of(const Unary& f, float x) {
  switch (f.function) {
    case UnaryFunction::kAffine:
      return f.alpha * x + f.beta;
    case UnaryFunction::kClip:
      return clip(x, f.alpha, f.beta);
    case UnaryFunction::kHardSigmoid:
      return clip(f.alpha * x + f.beta, 0, 1);
    case UnaryFunction::kHardSwish:
      return x * clip(x / 6 + 0.5F, 0, 1);
    case UnaryFunction::kSilu:
      return x * sigmoid(x);
    case UnaryFunction::kSigmoid:
      return sigmoid(x);
    case UnaryFunction::kExp:
      return std::exp(x);
    case UnaryFunction::kSqrt:
      return std::sqrt(x);
  }
  return NAN;
}

float slope_of(const Unary& f, float at) {
  switch (f.function) {
    case UnaryFunction::kAffine:
      return f.alpha;
    case UnaryFunction::kClip:
      return at > f.alpha && at < f.beta ? 1 : 0;
    case UnaryFunction::kHardSigmoid: {
      const float line = f.alpha * at + f.beta;
      return line > 0 && line < 1 ? f.alpha : 0;
    }
    case UnaryFunction::kHardSwish:
      if (at <= -3) return 0;
      return at < 3 ? at / 3 + 0.5F : 1;
    case UnaryFunction::kSilu:
      return sigmoid(at) * (1 + at * sigmoid(-at));
    case UnaryFunction::kSigmoid:
      return at * (1 - at);
    case UnaryFunction::kExp:
      return at;
    case UnaryFunction::kSqrt:
      return 0.5F / at;
  }
  return NAN;
}

}  // namespace

void unary(const Unary& f, int64_t count, const float* x, float* y) {
  for (int64_t i = 0; i < count; ++i) y[i] = value_of(f, x[i]);
}

void unary_grad(const Unary& f, int64_t count, const float* dy, const float* at, float* dx) {
  for (int64_t i = 0; i < count; ++i) dx[i] = dy[i] * slope_of(f, at[i]);
}

void binary(BinaryFunction function, Extents shape, Strided<const float> a, Strided<const float> b,
            float* y) {
  const auto apply = [&](auto operation) {
    for_each_index<2>(shape, {a.strides, b.strides},
                      [&](const auto& at) { *y++ = operation(a.data[at[0]], b.data[at[1]]); });
  };
  switch (function) {
    case BinaryFunction::kAdd:
      return apply(std::plus<>());
    case BinaryFunction::kSubtract:
      return apply(std::minus<>());
    case BinaryFunction::kMultiply:
      return apply(std::multiplies<>());
    case BinaryFunction::kDivide:
      return apply(std::divides<>());
  }
}

void blend(float keep, float take, int64_t count, const float* x, float* state) {
  for (int64_t i = 0; i < count; ++i) state[i] = keep * state[i] + take * x[i];
}

}  // namespace hone::kernels::reference
