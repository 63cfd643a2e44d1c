#include "kernels/reference/elementwise.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>

namespace hone::kernels::reference {
namespace {

// NaN stays NaN, and crossed bounds give the upper one, as in ONNX.
float clip(float x, float low, float high) { return std::min(std::max(x, low), high); }

float sigmoid(float x) { return 1 / (1 + std::exp(-x)); }

// The standard normal distribution: its function and its density.
float normal_below(float x) { return std::erfc(-x / std::numbers::sqrt2_v<float>) / 2; }
float normal_density(float x) {
  return std::exp(-x * x / 2) * std::numbers::inv_sqrtpi_v<float> / std::numbers::sqrt2_v<float>;
}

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
    case UnaryFunction::kLeakyRelu:
      return x > 0 ? x : f.alpha * x;
    case UnaryFunction::kElu:
      return x > 0 ? x : f.alpha * std::expm1(x);
    case UnaryFunction::kTanh:
      return std::tanh(x);
    case UnaryFunction::kGelu:
      return x * normal_below(x);
    case UnaryFunction::kErf:
      return std::erf(x);
    case UnaryFunction::kSoftplus:
      return std::max(x, 0.0F) + std::log1p(std::exp(-std::abs(x)));
    case UnaryFunction::kLog:
      return std::log(x);
    case UnaryFunction::kSin:
      return std::sin(x);
    case UnaryFunction::kCos:
      return std::cos(x);
    case UnaryFunction::kFloor:
      return std::floor(x);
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
    case UnaryFunction::kLeakyRelu:
      return at > 0 ? 1 : f.alpha;
    case UnaryFunction::kElu:
      return at > 0 ? 1 : f.alpha * std::exp(at);
    case UnaryFunction::kTanh:
      return 1 - at * at;
    case UnaryFunction::kGelu:
      return normal_below(at) + at * normal_density(at);
    case UnaryFunction::kErf:
      return 2 * std::numbers::inv_sqrtpi_v<float> * std::exp(-at * at);
    case UnaryFunction::kSoftplus:
      return sigmoid(at);
    case UnaryFunction::kLog:
      return 1 / at;
    case UnaryFunction::kSin:
      return std::cos(at);
    case UnaryFunction::kCos:
      return -std::sin(at);
    case UnaryFunction::kFloor:
      return 0;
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
    case BinaryFunction::kMaximum:
      return apply([](float p, float q) { return p > q || std::isnan(p) ? p : q; });
    case BinaryFunction::kPower:
      return apply([](float p, float q) { return std::pow(p, q); });
    case BinaryFunction::kLess:
      return apply(std::less<>());
    case BinaryFunction::kEqual:
      return apply(std::equal_to<>());
    case BinaryFunction::kMask:
      return apply([](float p, float q) { return q != 0 ? p : 0; });
  }
}

void dropout(const DropoutMask& mask, int64_t count, const float* x, float* y) {
  for (int64_t i = 0; i < count; ++i) y[i] = mask.keeps(i) ? x[i] * mask.factor() : 0;
}

void blend(float keep, float take, int64_t count, const float* x, float* state) {
  for (int64_t i = 0; i < count; ++i) state[i] = keep * state[i] + take * x[i];
}

}  // namespace hone::kernels::reference
