#include "kernels/simd/softmax.h"

#include <cmath>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/softmax.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd/functions-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hone::kernels::HWY_NAMESPACE {
namespace {

struct Exponentials {
  float largest;
  float sum;
};

// y = exp(x - the largest x)
Exponentials exponentiate(const float* x, float* y, int64_t count) {
  constexpr float kLowest = -std::numeric_limits<float>::infinity();
  Vector largest = splat(kLowest);
  for (int64_t i = 0; i < count; i += kLanes) {
    largest = hn::Max(largest, load_some(x + i, count - i, 1, kLowest));
  }
  largest = hn::MaxOfLanes(Tag(), largest);
  Vector sum = zero();
  for (int64_t i = 0; i < count; i += kLanes) {
    const Vector value = exp(load_some(x + i, count - i, 1, kLowest) - largest);
    store_some(value, y + i, count - i);
    sum += value;
  }
  return {hn::GetLane(largest), sum_of_lanes(sum)};
}

// y = (x - less) * factor + more
void rescale(const float* x, float* y, int64_t count, float less, float factor, float more) {
  for (int64_t i = 0; i < count; i += kLanes) {
    const Vector value = load_some(x + i, count - i) - splat(less);
    store_some(hn::MulAdd(value, splat(factor), splat(more)), y + i, count - i);
  }
}

}  // namespace

void softmax_rows(const float* x, float* y, int64_t rows, int64_t columns, bool logarithm) {
  for (int64_t row = 0; row < rows; ++row, x += columns, y += columns) {
    const auto [largest, sum] = exponentiate(x, y, columns);
    if (logarithm) {
      rescale(x, y, columns, largest, 1, -std::log(sum));
    } else {
      rescale(y, y, columns, 0, 1 / sum, 0);
    }
  }
}

// With p the probabilities and g the gradient of their logarithms, dx = g - p * sum(g).
void softmax_gradient_rows(const float* dy, const float* y, float* dx, int64_t rows,
                           int64_t columns, bool logarithm) {
  for (int64_t row = 0; row < rows; ++row, dy += columns, y += columns, dx += columns) {
    const auto of_logarithms = [&](int64_t i) HWY_ATTR {
      const Vector gradient = load_some(dy + i, columns - i);
      return logarithm ? gradient : gradient * load_some(y + i, columns - i);
    };
    Vector sum = zero();
    for (int64_t i = 0; i < columns; i += kLanes) sum += of_logarithms(i);
    sum = hn::SumOfLanes(Tag(), sum);
    for (int64_t i = 0; i < columns; i += kLanes) {
      const Vector output = load_some(y + i, columns - i);
      store_some(hn::NegMulAdd(logarithm ? exp(output) : output, sum, of_logarithms(i)), dx + i,
                 columns - i);
    }
  }
}

double cross_entropy_rows(const float* logits, const float* labels, float* gradient, int64_t rows,
                          int64_t classes, float factor) {
  double loss = 0;
  for (int64_t row = 0; row < rows; ++row, logits += classes, gradient += classes) {
    const auto label = static_cast<int64_t>(labels[row]);
    const auto [largest, sum] = exponentiate(logits, gradient, classes);
    rescale(gradient, gradient, classes, 0, factor / sum, 0);
    gradient[label] -= factor;
    loss += static_cast<double>(std::log(sum) - (logits[label] - largest));
  }
  return loss;
}

}  // namespace hone::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::kernels {

HWY_EXPORT(softmax_rows);
HWY_EXPORT(softmax_gradient_rows);
HWY_EXPORT(cross_entropy_rows);

void softmax(const float* x, float* y, int64_t rows, int64_t columns, bool logarithm) {
  HWY_DYNAMIC_DISPATCH(softmax_rows)(x, y, rows, columns, logarithm);
}

void softmax_gradient(const float* dy, const float* y, float* dx, int64_t rows, int64_t columns,
                      bool logarithm) {
  HWY_DYNAMIC_DISPATCH(softmax_gradient_rows)(dy, y, dx, rows, columns, logarithm);
}

double cross_entropy(const float* logits, const float* labels, float* gradient, int64_t rows,
                     int64_t classes, float factor) {
  return HWY_DYNAMIC_DISPATCH(cross_entropy_rows)(logits, labels, gradient, rows, classes, factor);
}

}  // namespace hone::kernels
#endif
