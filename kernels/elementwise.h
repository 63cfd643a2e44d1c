// The functions that kernels apply element by element.
#pragma once

#include <cstdint>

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
  kLeakyRelu,  // alpha * x where x is not positive
  kElu,        // alpha * (exp(x) - 1) where x is not positive
  kTanh,
  kGelu,  // x times the normal distribution function
  kErf,
  kSoftplus,
  kLog,
  kSin,
  kCos,
  kFloor,
};

struct Unary {
  UnaryFunction function;
  float alpha = 0;
  float beta = 0;
};

enum class BinaryFunction {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kMaximum,
  kPower,
  kLess,   // 1 or 0
  kEqual,  // 1 or 0
  kMask,   // a where b is not 0, and elsewhere 0 whatever a is
};

// Which elements a Dropout keeps. Every backend decides alike, from an element's row-major index.
struct DropoutMask {
  static constexpr uint32_t kFirstFactor = 0x7FEB352D;
  static constexpr uint32_t kSecondFactor = 0x846CA68B;

  uint32_t first_key;
  uint32_t second_key;
  float ratio;

  // A bijection in which each input bit reaches each output bit (Wellons's constants).
  static constexpr uint32_t mix(uint32_t x) {
    x = (x ^ (x >> 16)) * kFirstFactor;
    x = (x ^ (x >> 15)) * kSecondFactor;
    return x ^ (x >> 16);
  }
  // An element is dropped if the top 24 bits of its hash are below this.
  [[nodiscard]] int32_t threshold() const { return static_cast<int32_t>(ratio * (1 << 24)); }
  [[nodiscard]] float factor() const { return 1 / (1 - ratio); }
  [[nodiscard]] bool keeps(uint32_t index) const {
    return static_cast<int32_t>(mix(mix(index ^ first_key) + second_key) >> 8) >= threshold();
  }
};

}  // namespace hone::kernels
