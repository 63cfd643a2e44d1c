#include "kernels/simd/update.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/update.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd/lookahead.h"
#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hone::kernels::HWY_NAMESPACE {

float sum_squared_rows(const float* x, int64_t rows, int64_t width) {
  std::array<Vector, 4> sums = {zero(), zero(), zero(), zero()};  // whole rows, on every target
  const int64_t count = rows * kBlock;
  for (int64_t first = 0; first < count; first += 4 * kLanes) {
#pragma GCC unroll 4
    for (int64_t v = 0; v < 4; ++v) {
      if (first + v * kLanes == count) break;
      const Vector value = load(x + first + v * kLanes);
      sums[v] = hn::MulAdd(value, value, sums[v]);
    }
  }
  Vector total = zero();
  for (int64_t v = 0; v < 4; ++v) {
    const Vector column = hn::Iota(Tag(), static_cast<float>(v * kLanes % kBlock));
    total += hn::IfThenElseZero(column < splat(static_cast<float>(width)), sums[v]);
  }
  return sum_of_lanes(total);
}

void update_weights(const UpdateRule& settings, float* weights, const float* gradients,
                    std::array<float*, 2> slots, int64_t count) {
  const UpdateRule rule = settings;
  const auto [first, second] = slots;
  for (int64_t i = 0; i < count; i += kLanes) {
    claim_ahead(weights + i);
    const Vector weight = load(weights + i);
    const Vector gradient = hn::MulAdd(weight, splat(rule.weight_gradient),
                                       load(gradients + i) * splat(rule.gradient_factor));
    Vector direction = gradient;
    if (rule.is_adam) {
      const Vector mean = hn::MulAdd(load(first + i) - gradient, splat(rule.keep_first), gradient);
      const Vector square = hn::MulAdd(gradient * gradient, splat(1 - rule.keep_second),
                                       load(second + i) * splat(rule.keep_second));
      store(mean, first + i);
      store(square, second + i);
      direction = mean / (hn::Sqrt(square) + splat(rule.epsilon));
    } else if (first != nullptr) {
      direction = hn::MulAdd(load(first + i), splat(rule.keep_first), gradient);
      store(direction, first + i);
      if (rule.is_nesterov) direction = hn::MulAdd(direction, splat(rule.keep_first), gradient);
    }
    store(hn::NegMulAdd(direction, splat(rule.rate), weight * splat(rule.keep_weight)),
          weights + i);
  }
}

}  // namespace hone::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::kernels {

HWY_EXPORT(sum_squared_rows);
HWY_EXPORT(update_weights);

float sum_of_squares(const float* x, int64_t rows, int64_t width) {
  return HWY_DYNAMIC_DISPATCH(sum_squared_rows)(x, rows, width);
}

UpdateRule::UpdateRule(const OptimizerStep& step)
    : is_adam(step.kind != OptimizerStep::Kind::kSgd),
      is_nesterov(step.nesterov),
      gradient_factor(step.gradient_factor),
      keep_weight(step.kind == OptimizerStep::Kind::kAdamW
                      ? 1 - step.learning_rate * step.weight_decay
                      : 1),
      weight_gradient(step.kind == OptimizerStep::Kind::kAdamW ? 0 : step.weight_decay),
      keep_first(is_adam ? step.beta1 : step.momentum),
      rate(step.learning_rate) {
  if (!is_adam || step.number == 0) return;
  const auto correction = [&](float beta) {
    return 1 - std::pow(double{beta}, double{step.number});
  };
  const double root = std::sqrt(correction(step.beta2));
  keep_second = step.beta2;
  rate = static_cast<float>(double{step.learning_rate} * root / correction(step.beta1));
  epsilon = static_cast<float>(double{step.epsilon} * root);
}

void update(const UpdateRule& rule, float* weights, const float* gradients,
            std::array<float*, 2> slots, int64_t count) {
  HWY_DYNAMIC_DISPATCH(update_weights)(rule, weights, gradients, slots, count);
}

}  // namespace hone::kernels
#endif
