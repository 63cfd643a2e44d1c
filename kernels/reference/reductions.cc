#include "kernels/reference/reductions.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace hone::kernels::reference {
namespace {

// The log-probabilities of `count` logits that lie `step` apart.
class LogSoftmax {
 public:
  LogSoftmax(const float* logits, int64_t count, int64_t step) : logits_(logits), step_(step) {
    for (int64_t i = 0; i < count; ++i) largest_ = std::max<double>(largest_, logits[i * step]);
    double total = 0;
    for (int64_t i = 0; i < count; ++i) total += std::exp(logits[i * step] - largest_);
    log_total_ = std::log(total);
  }

  double operator[](int64_t index) const { return logits_[index * step_] - largest_ - log_total_; }

 private:
  const float* logits_;
  int64_t step_;
  double largest_ = -std::numeric_limits<double>::infinity();
  double log_total_;
};

}  // namespace

void sum(Extents kept, Extents summed, float factor, Strided<const float> x, float* y) {
  for_each_index<1>(kept, {x.strides}, [&](const auto& first) {
    double total = 0;
    for_each_index<1>(summed, {x.strides},
                      [&](const auto& at) { total += x.data[first[0] + at[0]]; });
    *y++ = static_cast<float>(total * factor);
  });
}

double sum_of_squares(int64_t count, const float* x) {
  double total = 0;
  for (int64_t i = 0; i < count; ++i) total += double{x[i]} * x[i];
  return total;
}

void softmax(const AroundAxis& shape, bool logarithm, const float* x, float* y) {
  for (int64_t before = 0; before < shape.outer; ++before) {
    for (int64_t after = 0; after < shape.inner; ++after) {
      const LogSoftmax log_p(x + shape.offset(before, 0, after), shape.extent, shape.inner);
      for (int64_t i = 0; i < shape.extent; ++i) {
        y[shape.offset(before, i, after)] =
            static_cast<float>(logarithm ? log_p[i] : std::exp(log_p[i]));
      }
    }
  }
}

float cross_entropy(int64_t rows, int64_t classes, const float* logits, const float* labels,
                    float* dlogits) {
  const double weight = 1 / static_cast<double>(rows);
  double loss = 0;
  for (int64_t row = 0; row < rows; ++row) {
    const LogSoftmax log_p(logits + row * classes, classes, 1);
    const auto label = static_cast<int64_t>(labels[row]);
    loss -= log_p[label];
    for (int64_t i = 0; i < classes; ++i) {
      const double target = i == label ? 1 : 0;
      dlogits[row * classes + i] = static_cast<float>((std::exp(log_p[i]) - target) * weight);
    }
  }
  return static_cast<float>(loss * weight);
}

}  // namespace hone::kernels::reference
