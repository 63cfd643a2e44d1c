#include "kernels/reference/batch_norm.h"

#include <cmath>

namespace hone::kernels::reference {
namespace {

template <typename Visit>
void for_each_in_channel(const AroundAxis& shape, int64_t channel, const Visit& visit) {
  for (int64_t sample = 0; sample < shape.outer; ++sample) {
    for (int64_t pixel = 0; pixel < shape.inner; ++pixel)
      visit(shape.offset(sample, channel, pixel));
  }
}

template <typename Term>
double channel_sum(const AroundAxis& shape, int64_t channel, const Term& term) {
  double sum = 0;
  for_each_in_channel(shape, channel, [&](int64_t i) { sum += term(i); });
  return sum;
}

}  // namespace

void batch_norm(const AroundAxis& shape, float epsilon, const float* x, const float* scale,
                const float* shift, float* y, float* mean, float* variance) {
  const auto count = static_cast<double>(shape.outer * shape.inner);
  for (int64_t c = 0; c < shape.extent; ++c) {
    const double center = channel_sum(shape, c, [&](int64_t i) { return x[i]; }) / count;
    const double spread =
        channel_sum(shape, c, [&](int64_t i) { return (x[i] - center) * (x[i] - center); }) / count;
    const double gain = scale[c] / std::sqrt(spread + epsilon);
    for_each_in_channel(
        shape, c, [&](int64_t i) { y[i] = static_cast<float>((x[i] - center) * gain + shift[c]); });
    mean[c] = static_cast<float>(center);
    variance[c] = static_cast<float>(spread);
  }
}

void batch_norm_grad(const AroundAxis& shape, float epsilon, const float* dy, const float* x,
                     const float* scale, const float* mean, const float* variance, float* dx,
                     float* dscale, float* dshift) {
  const auto count = static_cast<double>(shape.outer * shape.inner);
  for (int64_t c = 0; c < shape.extent; ++c) {
    const double inverse_deviation = 1 / std::sqrt(double{variance[c]} + epsilon);
    const auto normalized = [&](int64_t i) { return (double{x[i]} - mean[c]) * inverse_deviation; };
    const double shift_sum = channel_sum(shape, c, [&](int64_t i) { return dy[i]; });
    const double scale_sum =
        channel_sum(shape, c, [&](int64_t i) { return dy[i] * normalized(i); });
    for_each_in_channel(shape, c, [&](int64_t i) {
      const double through_statistics = (shift_sum + normalized(i) * scale_sum) / count;
      dx[i] = static_cast<float>(scale[c] * inverse_deviation * (dy[i] - through_statistics));
    });
    dscale[c] = static_cast<float>(scale_sum);
    dshift[c] = static_cast<float>(shift_sum);
  }
}

}  // namespace hone::kernels::reference
