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

// The elements along the axis, at one index of all others.
struct Line {
  int64_t number;
  int64_t first;
  int64_t count;
  int64_t step;

  template <typename Visit>
  void for_each(const Visit& visit) const {
    for (int64_t i = 0; i < count; ++i) visit(first + i * step);
  }
  template <typename Term>
  [[nodiscard]] double sum(const Term& term) const {
    double total = 0;
    for_each([&](int64_t at) { total += term(at); });
    return total;
  }
  template <typename Term>
  [[nodiscard]] double mean(const Term& term) const {
    return sum(term) / static_cast<double>(count);
  }
};

template <typename Visit>
void for_each_line(const AroundAxis& shape, const Visit& visit) {
  for (int64_t number = 0; number < shape.outer * shape.inner; ++number) {
    visit(Line{number, shape.offset(number / shape.inner, 0, number % shape.inner), shape.extent,
               shape.inner});
  }
}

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
  for_each_line(shape, [&](const Line& line) {
    const LogSoftmax log_p(x + line.first, line.count, line.step);
    for (int64_t i = 0; i < line.count; ++i) {
      y[line.first + i * line.step] = static_cast<float>(logarithm ? log_p[i] : std::exp(log_p[i]));
    }
  });
}

// With p the probabilities and g the gradient of their logarithms, dx = g - p * sum(g).
void softmax_grad(const AroundAxis& shape, bool logarithm, const float* dy, const float* y,
                  float* dx) {
  const auto p = [&](int64_t at) { return logarithm ? std::exp(double{y[at]}) : y[at]; };
  const auto g = [&](int64_t at) { return logarithm ? dy[at] : dy[at] * p(at); };
  for_each_line(shape, [&](const Line& line) {
    const double total = line.sum(g);
    line.for_each([&](int64_t at) { dx[at] = static_cast<float>(g(at) - p(at) * total); });
  });
}

void layer_norm(const AroundAxis& shape, float epsilon, const float* x, float* y, float* factor) {
  for_each_line(shape, [&](const Line& line) {
    const double mean = line.mean([&](int64_t at) { return x[at]; });
    const double variance = line.mean([&](int64_t at) { return (x[at] - mean) * (x[at] - mean); });
    const double scale = 1 / std::sqrt(variance + epsilon);
    factor[line.number] = static_cast<float>(scale);
    line.for_each([&](int64_t at) { y[at] = static_cast<float>((x[at] - mean) * scale); });
  });
}

void layer_norm_grad(const AroundAxis& shape, const float* dy, const float* y, const float* factor,
                     float* dx) {
  for_each_line(shape, [&](const Line& line) {
    const double mean = line.mean([&](int64_t at) { return dy[at]; });
    const double along_y = line.mean([&](int64_t at) { return double{dy[at]} * y[at]; });
    line.for_each([&](int64_t at) {
      dx[at] = static_cast<float>((dy[at] - mean - y[at] * along_y) * factor[line.number]);
    });
  });
}

float cross_entropy(int64_t rows, int64_t classes, float smoothing, const float* logits,
                    const float* labels, float* dlogits) {
  const double weight = 1 / static_cast<double>(rows);
  double loss = 0;
  for (int64_t row = 0; row < rows; ++row) {
    const LogSoftmax log_p(logits + row * classes, classes, 1);
    const auto label = static_cast<int64_t>(labels[row]);
    for (int64_t i = 0; i < classes; ++i) {
      const double target =
          (i == label ? 1 - smoothing : 0) + double{smoothing} / static_cast<double>(classes);
      if (target > 0) loss -= target * log_p[i];
      dlogits[row * classes + i] = static_cast<float>((std::exp(log_p[i]) - target) * weight);
    }
  }
  return static_cast<float>(loss * weight);
}

}  // namespace hone::kernels::reference
