// Each unary function and its slope, on vectors. A slope is taken at the function's input, or at
// its output where that is enough (Clip, Sigmoid, Exp and Sqrt).

#if defined(HONE_KERNELS_SIMD_FUNCTIONS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef HONE_KERNELS_SIMD_FUNCTIONS_INL_H_
#undef HONE_KERNELS_SIMD_FUNCTIONS_INL_H_
#else
#define HONE_KERNELS_SIMD_FUNCTIONS_INL_H_
#endif

#include <hwy/contrib/math/math-inl.h>

#include <optional>

#include "kernels/elementwise.h"
#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hone::kernels::HWY_NAMESPACE {

HWY_INLINE Vector clamp(Vector x, float low, float high) {
  // In this order x86 passes a NaN on, as Arm does in any order.
  return hn::Min(splat(high), hn::Max(splat(low), x));
}

HWY_INLINE Vector where_between(Vector x, float low, float high, Vector value) {
  return hn::IfThenElseZero(hn::And(x > splat(low), x < splat(high)), value);
}

// Highway's Exp holds below about 89, where float32 overflows; beyond 128 it wraps around.
HWY_INLINE Vector exp(Vector x) { return hn::Exp(Tag(), hn::Min(splat(90), x)); }

HWY_INLINE Vector sigmoid(Vector x) { return splat(1) / (splat(1) + exp(hn::Neg(x))); }

// `chain(dy, at)` is dy times the slope.

struct Identity {
  static Vector value(Vector x) { return x; }
  static Vector chain(Vector dy, Vector /*x*/) { return dy; }
};

struct Affine {
  float alpha, beta;
  [[nodiscard]] Vector value(Vector x) const { return hn::MulAdd(x, splat(alpha), splat(beta)); }
  [[nodiscard]] Vector chain(Vector dy, Vector /*x*/) const { return dy * splat(alpha); }
};

struct Clip {
  float low, high;
  [[nodiscard]] Vector value(Vector x) const { return clamp(x, low, high); }
  [[nodiscard]] Vector chain(Vector dy, Vector y) const { return where_between(y, low, high, dy); }
};

struct HardSigmoid {
  Affine line;
  [[nodiscard]] Vector value(Vector x) const { return clamp(line.value(x), 0, 1); }
  [[nodiscard]] Vector chain(Vector dy, Vector x) const {
    return where_between(line.value(x), 0, 1, line.chain(dy, x));
  }
};

struct HardSwish {
  static Vector value(Vector x) { return x * HardSigmoid{{1.0F / 6, 0.5F}}.value(x); }
  static Vector chain(Vector dy, Vector x) {
    const Vector middle = dy * hn::MulAdd(x, splat(1.0F / 3), splat(0.5F));
    return hn::IfThenElseZero(x > splat(-3), hn::IfThenElse(x < splat(3), middle, dy));
  }
};

struct Silu {
  static Vector value(Vector x) { return x * sigmoid(x); }
  static Vector chain(Vector dy, Vector x) {
    const Vector s = sigmoid(x);
    return dy * s * hn::MulAdd(x, splat(1) - s, splat(1));
  }
};

struct Sigmoid {
  static Vector value(Vector x) { return sigmoid(x); }
  static Vector chain(Vector dy, Vector y) { return dy * y * (splat(1) - y); }
};

struct Exp {
  static Vector value(Vector x) { return exp(x); }
  static Vector chain(Vector dy, Vector y) { return dy * y; }
};

struct Sqrt {
  static Vector value(Vector x) { return hn::Sqrt(x); }
  static Vector chain(Vector dy, Vector y) { return dy / (y + y); }
};

// Calls `body` with the function's struct, so that the choice is made outside its loops. This one
// knows only the functions for which is_stageable() holds: each costs a set of staging loops.
template <typename Body>
HWY_INLINE void with_activation(const std::optional<Unary>& unary, const Body& body) {
  if (!unary) return body(Identity());
  if (unary->function == UnaryFunction::kHardSwish) return body(HardSwish());
  if (unary->function == UnaryFunction::kSilu) return body(Silu());
  body(Clip{unary->alpha, unary->beta});
}

template <typename Body>
HWY_INLINE void with_function(const Unary& unary, const Body& body) {
  switch (unary.function) {
    case UnaryFunction::kAffine:
      return body(Affine{unary.alpha, unary.beta});
    case UnaryFunction::kClip:
      return body(Clip{unary.alpha, unary.beta});
    case UnaryFunction::kHardSigmoid:
      return body(HardSigmoid{{unary.alpha, unary.beta}});
    case UnaryFunction::kHardSwish:
      return body(HardSwish());
    case UnaryFunction::kSilu:
      return body(Silu());
    case UnaryFunction::kSigmoid:
      return body(Sigmoid());
    case UnaryFunction::kExp:
      return body(Exp());
    case UnaryFunction::kSqrt:
      return body(Sqrt());
    default:
      return;
  }
}

}  // namespace hone::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
