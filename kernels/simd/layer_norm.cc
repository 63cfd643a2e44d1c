#include "kernels/simd/layer_norm.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/layer_norm.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd/lines-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hone::kernels::HWY_NAMESPACE {
namespace {

// Leaves each line's mean in all of its lanes.
HWY_INLINE void average(ByLine& sums, const Lines& tile) {
  const Vector share = splat(1 / static_cast<float>(tile.length));
  for (Vector& sum : sums) sum = hn::SumOfLanes(Tag(), sum) * share;
}

}  // namespace

// The variance is of the centred values, so it stays accurate under a large mean.
void layer_norm_lines(const Lines& lines, float epsilon, const float* x, float* y, float* factors) {
  for_each_tile(lines, [&](const Lines& tile, int64_t first, int64_t offset) HWY_ATTR {
    const float* const from = x + offset;
    float* const to = y + offset;
    ByLine means = all_lines(zero());
    for_each_vector(tile, [&](int64_t line, int64_t at, int64_t count)
                              HWY_ATTR { means[line] += load_some(from + at, count); });
    average(means, tile);
    ByLine scales = all_lines(zero());
    for_each_vector(tile, [&](int64_t line, int64_t at, int64_t count) HWY_ATTR {
      const Vector centred = load_some(from + at, count, 1, hn::GetLane(means[line])) - means[line];
      scales[line] = hn::MulAdd(centred, centred, scales[line]);
      fetch_later(tile, from + at);
      fetch_later(tile, to + at);
    });
    average(scales, tile);
    for (int64_t line = 0; line < tile.count; ++line) {
      scales[line] = splat(1) / hn::Sqrt(scales[line] + splat(epsilon));
      factors[first + line] = hn::GetLane(scales[line]);
    }
    for_each_vector(tile, [&](int64_t line, int64_t at, int64_t count) HWY_ATTR {
      store_some((load_some(from + at, count) - means[line]) * scales[line], to + at, count);
    });
  });
}

// dx = (dy - mean(dy) - y * mean(dy * y)) * factor
void layer_norm_gradient_lines(const Lines& lines, const float* dy, const float* y,
                               const float* factors, float* dx) {
  for_each_tile(lines, [&](const Lines& tile, int64_t first, int64_t offset) HWY_ATTR {
    ByLine means = all_lines(zero());
    ByLine products = all_lines(zero());
    for_each_vector(tile, [&](int64_t line, int64_t at, int64_t count) HWY_ATTR {
      const Vector gradient = load_some(dy + offset + at, count);
      means[line] += gradient;
      products[line] = hn::MulAdd(gradient, load_some(y + offset + at, count), products[line]);
    });
    average(means, tile);
    average(products, tile);
    for_each_vector(tile, [&](int64_t line, int64_t at, int64_t count) HWY_ATTR {
      const Vector centred = load_some(dy + offset + at, count) - means[line];
      const Vector rest = hn::NegMulAdd(load_some(y + offset + at, count), products[line], centred);
      store_some(rest * splat(factors[first + line]), dx + offset + at, count);
    });
  });
}

}  // namespace hone::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::kernels {

HWY_EXPORT(layer_norm_lines);
HWY_EXPORT(layer_norm_gradient_lines);

void layer_norm(const Lines& lines, float epsilon, const float* x, float* y, float* factors) {
  HWY_DYNAMIC_DISPATCH(layer_norm_lines)(lines, epsilon, x, y, factors);
}

void layer_norm_gradient(const Lines& lines, const float* dy, const float* y, const float* factors,
                         float* dx) {
  HWY_DYNAMIC_DISPATCH(layer_norm_gradient_lines)(lines, dy, y, factors, dx);
}

}  // namespace hone::kernels
#endif
