// Each unary function and its slope, on vectors. A slope is taken at the function's input, or at
// its output where that is enough (Clip, Sigmoid, Exp, Sqrt and Tanh).

#if defined(HONE_KERNELS_SIMD_FUNCTIONS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef HONE_KERNELS_SIMD_FUNCTIONS_INL_H_
#undef HONE_KERNELS_SIMD_FUNCTIONS_INL_H_
#else
#define HONE_KERNELS_SIMD_FUNCTIONS_INL_H_
#endif

#include <hwy/contrib/math/math-inl.h>

#include <cmath>
#include <numbers>
#include <optional>

#include "kernels/elementwise.h"
#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hone::kernels::HWY_NAMESPACE {

HWY_INLINE Vector where_between(Vector x, float low, float high, Vector value) {
  return hn::IfThenElseZero(hn::And(x > splat(low), x < splat(high)), value);
}

// Highway's Exp holds below about 89, where float32 overflows; beyond 128 it wraps around.
HWY_INLINE Vector exp(Vector x) { return hn::Exp(Tag(), hn::Min(splat(90), x)); }

// 2^n * 2^r with n whole. That takes half the work of Highway's, and errs by 2e-7 near 0. It is 0
// from -88 down, and stays finite.
HWY_INLINE Vector quick_exp(Vector x) {
  constexpr float kRounder = 0x1.8p23F + 127;  // leaves n, with its bias, in the low bits
  const Vector bounded = clamp(x, -88, 88);
  const Vector log2_e = splat(std::numbers::log2e_v<float>);
  const Vector rounded = hn::MulAdd(bounded, log2_e, splat(kRounder));
  const Vector r = hn::MulAdd(bounded, log2_e, splat(kRounder) - rounded);
  Vector power = splat(0.00132647273F);
  for (const float term : {0.00967151305F, 0.0555073375F, 0.240222421F, 0.693146978F, 1.0F})
    power = hn::MulAdd(power, r, splat(term));
  const auto bits = hn::BitCast(hn::RebindToSigned<Tag>(), rounded);
  return power * hn::BitCast(Tag(), hn::ShiftLeft<23>(bits));
}

HWY_INLINE Vector sigmoid(Vector x) { return splat(1) / (quick_exp(hn::Neg(x)) + splat(1)); }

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

struct LeakyRelu {
  float slope;
  [[nodiscard]] Vector value(Vector x) const { return chain(x, x); }
  [[nodiscard]] Vector chain(Vector dy, Vector x) const {
    return hn::IfThenElse(x > zero(), dy, dy * splat(slope));
  }
};

struct Elu {
  float alpha;
  [[nodiscard]] Vector value(Vector x) const {
    return hn::IfThenElse(x < zero(), splat(alpha) * hn::Expm1(Tag(), clamp(x, -30, 0)), x);
  }
  [[nodiscard]] Vector chain(Vector dy, Vector x) const {
    return hn::IfThenElse(x > zero(), dy, dy * splat(alpha) * quick_exp(x));
  }
};

struct Tanh {
  // Near 0 the exponential's error would be all of the result, and Taylor's series takes over.
  static Vector value(Vector x) {
    Vector series = splat(-1382.0F / 155925);
    for (const float term : {62.0F / 2835, -17.0F / 315, 2.0F / 15, -1.0F / 3, 1.0F})
      series = hn::MulAdd(series, x * x, splat(term));
    const Vector e = quick_exp(hn::Abs(x) * splat(-2));
    return hn::IfThenElse(hn::Abs(x) < splat(0.4F), series * x,
                          hn::CopySign((splat(1) - e) / (splat(1) + e), x));
  }
  static Vector chain(Vector dy, Vector y) { return dy * hn::NegMulAdd(y, y, splat(1)); }
};

// erfc(|x|), to within 1.5e-7 (Abramowitz and Stegun, 7.1.26), and exp(-x * x) on the way.
struct ErrorTail {
  explicit HWY_INLINE ErrorTail(Vector x) : bell(quick_exp(hn::Neg(x) * x)) {
    const Vector t = splat(1) / hn::MulAdd(hn::Abs(x), splat(0.3275911F), splat(1));
    tail = splat(1.061405429F);
    for (const float coefficient : {-1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F}) {
      tail = hn::MulAdd(tail, t, splat(coefficient));
    }
    tail *= t * bell;
  }

  Vector bell;
  Vector tail;
};

struct Erf {
  static constexpr float kSlopeAtZero = 2 * std::numbers::inv_sqrtpi_v<float>;
  // Near 0 the tail's error would be all of the result, and Taylor's series takes over.
  static Vector value(Vector x) {
    Vector series = splat(kSlopeAtZero / 216);
    for (const float divisor : {-42.0F, 10.0F, -3.0F, 1.0F})
      series = hn::MulAdd(series, x * x, splat(kSlopeAtZero / divisor));
    return hn::IfThenElse(hn::Abs(x) < splat(0.4F), series * x,
                          hn::CopySign(splat(1) - ErrorTail(x).tail, x));
  }
  static Vector chain(Vector dy, Vector x) { return dy * splat(kSlopeAtZero) * ErrorTail(x).bell; }
};

struct Gelu {
  static constexpr float kRootOfHalf = std::numbers::sqrt2_v<float> / 2;
  static HWY_INLINE Vector below(Vector x, const ErrorTail& error) {
    const Vector half = error.tail * splat(0.5F);
    return hn::IfThenElse(x < zero(), half, splat(1) - half);
  }
  static HWY_INLINE Vector value(Vector x) {
    return x * below(x, ErrorTail(x * splat(kRootOfHalf)));
  }
  static HWY_INLINE Vector chain(Vector dy, Vector x) {
    const ErrorTail error(x * splat(kRootOfHalf));
    const Vector density = error.bell * splat(kRootOfHalf * std::numbers::inv_sqrtpi_v<float>);
    return dy * hn::MulAdd(x, density, below(x, error));
  }
};

struct Softplus {
  static Vector value(Vector x) {
    // log(1 + e) = 2 atanh(s), where s = e / (2 + e) is at most 1/3.
    const Vector e = quick_exp(hn::Neg(hn::Abs(x)));
    const Vector s = e / (e + splat(2));
    Vector series = splat(2.0F / 13);
    for (const float divisor : {11.0F, 9.0F, 7.0F, 5.0F, 3.0F, 1.0F})
      series = hn::MulAdd(series, s * s, splat(2 / divisor));
    return hn::MulAdd(series, s, hn::Max(zero(), x));
  }
  static Vector chain(Vector dy, Vector x) { return dy * sigmoid(x); }
};

// Highway's function where all of x is in its range, and else the C library's, lane by lane.
template <typename Fast>
HWY_INLINE Vector within_range(Vector x, float low, float high, const Fast& fast,
                               float (*exact)(float)) {
  if (hn::AllTrue(Tag(), hn::And(x >= splat(low), x <= splat(high)))) return fast();
  std::array<float, kLanes> lanes{};
  store(x, lanes.data());
  for (float& lane : lanes) lane = exact(lane);
  return load(lanes.data());
}

struct Log {
  static Vector value(Vector x) {
    return within_range(
        x, 1e-37F, 1e38F, [&]() HWY_ATTR { return hn::Log(Tag(), x); }, logf);
  }
  static Vector chain(Vector dy, Vector x) { return dy / x; }
};

HWY_INLINE Vector sin(Vector x) {
  return within_range(
      x, -39000, 39000, [&]() HWY_ATTR { return hn::Sin(Tag(), x); }, sinf);
}

HWY_INLINE Vector cos(Vector x) {
  return within_range(
      x, -39000, 39000, [&]() HWY_ATTR { return hn::Cos(Tag(), x); }, cosf);
}

struct Sin {
  static Vector value(Vector x) { return sin(x); }
  static Vector chain(Vector dy, Vector x) { return dy * cos(x); }
};

struct Cos {
  static Vector value(Vector x) { return cos(x); }
  static Vector chain(Vector dy, Vector x) { return hn::Neg(dy * sin(x)); }
};

struct Floor {
  static Vector value(Vector x) { return hn::Floor(x); }
  static Vector chain(Vector /*dy*/, Vector /*x*/) { return zero(); }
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
    case UnaryFunction::kLeakyRelu:
      return body(LeakyRelu{unary.alpha});
    case UnaryFunction::kElu:
      return body(Elu{unary.alpha});
    case UnaryFunction::kTanh:
      return body(Tanh());
    case UnaryFunction::kGelu:
      return body(Gelu());
    case UnaryFunction::kErf:
      return body(Erf());
    case UnaryFunction::kSoftplus:
      return body(Softplus());
    case UnaryFunction::kLog:
      return body(Log());
    case UnaryFunction::kSin:
      return body(Sin());
    case UnaryFunction::kCos:
      return body(Cos());
    case UnaryFunction::kFloor:
      return body(Floor());
  }
}

}  // namespace hone::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
