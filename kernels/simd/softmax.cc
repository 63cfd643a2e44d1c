#include "kernels/simd/softmax.h"

#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/softmax.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd/functions-inl.h"
#include "kernels/simd/lines-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hone::kernels::HWY_NAMESPACE {
namespace {

// y = exp(x - the line's largest x)
struct Exponentials {
  Exponentials(const Lines& tile, const float* x, float* y) {
    constexpr float kLowest = -std::numeric_limits<float>::infinity();
    largest = all_lines(splat(kLowest));
    for_each_vector(tile, [&](int64_t line, int64_t at, int64_t count) HWY_ATTR {
      largest[line] = hn::Max(largest[line], load_some(x + at, count, 1, kLowest));
    });
    for (int64_t line = 0; line < tile.count; ++line)
      largest[line] = hn::MaxOfLanes(Tag(), largest[line]);
    ByLine lanes = all_lines(zero());
    for_each_vector(tile, [&](int64_t line, int64_t at, int64_t count) HWY_ATTR {
      const Vector value = quick_exp(load_some(x + at, count, 1, kLowest) - largest[line]);
      store_some(value, y + at, count);
      lanes[line] += value;
      fetch_later(tile, x + at);
      fetch_later(tile, y + at);
    });
    sums.fill(1);
    for (int64_t line = 0; line < tile.count; ++line) sums[line] = sum_of_lanes(lanes[line]);
  }

  // Of each sum, which is at least 1.
  [[nodiscard]] std::array<float, kTileLines> logarithms() const {
    std::array<float, kTileLines> result{};
    for (int64_t i = 0; i < kTileLines; i += kLanes) store(Log::value(load(&sums[i])), &result[i]);
    return result;
  }

  // y = y * factor / the sum - less
  void normalize(const Lines& tile, float factor, float less, float* y) const {
    std::array<float, kTileLines> shares{};
    for (int64_t i = 0; i < kTileLines; i += kLanes)
      store(splat(factor) / load(&sums[i]), &shares[i]);
    for_each_vector(tile, [&](int64_t line, int64_t at, int64_t count) HWY_ATTR {
      store_some(hn::MulSub(load_some(y + at, count), splat(shares[line]), splat(less)), y + at,
                 count);
    });
  }

  // The sum of how far each x is below its line's largest.
  [[nodiscard]] float total_gap(const Lines& tile, const float* x) const {
    ByLine gaps = all_lines(zero());
    for_each_vector(tile, [&](int64_t line, int64_t at, int64_t count) HWY_ATTR {
      gaps[line] += largest[line] - load_some(x + at, count, 1, hn::GetLane(largest[line]));
    });
    Vector total = zero();
    for (int64_t line = 0; line < tile.count; ++line) total += gaps[line];
    return sum_of_lanes(total);
  }

  ByLine largest;
  std::array<float, kTileLines> sums{};
};

}  // namespace

void softmax_lines(const Lines& lines, bool logarithm, const float* x, float* y) {
  for_each_tile(lines, [&](const Lines& tile, int64_t /*first*/, int64_t offset) HWY_ATTR {
    const Exponentials powers(tile, x + offset, y + offset);
    if (!logarithm) return powers.normalize(tile, 1, 0, y + offset);
    const std::array logarithms = powers.logarithms();
    for_each_vector(tile, [&](int64_t line, int64_t at, int64_t count) HWY_ATTR {
      const Vector gap = load_some(x + offset + at, count) - powers.largest[line];
      store_some(gap - splat(logarithms[line]), y + offset + at, count);
    });
  });
}

// With p the probabilities and g the gradient of their logarithms, dx = g - p * sum(g).
void softmax_gradient_lines(const Lines& lines, bool logarithm, const float* dy, const float* y,
                            float* dx) {
  for_each_tile(lines, [&](const Lines& tile, int64_t /*first*/, int64_t offset) HWY_ATTR {
    const auto of_logarithms = [=](int64_t at, int64_t count) HWY_ATTR {
      const Vector gradient = load_some(dy + offset + at, count);
      return logarithm ? gradient : gradient * load_some(y + offset + at, count);
    };
    ByLine sums = all_lines(zero());
    for_each_vector(tile, [&](int64_t line, int64_t at, int64_t count)
                              HWY_ATTR { sums[line] += of_logarithms(at, count); });
    for (int64_t line = 0; line < tile.count; ++line)
      sums[line] = hn::SumOfLanes(Tag(), sums[line]);
    for_each_vector(tile, [&](int64_t line, int64_t at, int64_t count) HWY_ATTR {
      const Vector output = load_some(y + offset + at, count);
      const Vector p = logarithm ? quick_exp(output) : output;
      store_some(hn::NegMulAdd(p, sums[line], of_logarithms(at, count)), dx + offset + at, count);
      for (const float* next : {dy, y, static_cast<const float*>(dx)})
        fetch_later(tile, next + offset + at);
    });
  });
}

double cross_entropy_lines(const Lines& lines, float factor, float smoothing, const float* logits,
                           const float* labels, float* gradient) {
  const float spread = smoothing / static_cast<float>(lines.length);
  double loss = 0;
  for_each_tile(lines, [&](const Lines& tile, int64_t first, int64_t offset) HWY_ATTR {
    const Exponentials powers(tile, logits + offset, gradient + offset);
    powers.normalize(tile, factor, factor * spread, gradient + offset);
    if (smoothing > 0) loss += spread * powers.total_gap(tile, logits + offset);
    const std::array logarithms = powers.logarithms();
    for (int64_t line = 0; line < tile.count; ++line) {
      const auto label = static_cast<int64_t>(labels[first + line]);
      const int64_t at =
          offset + line * tile.line_stride + label / kBlock * tile.block_stride + label % kBlock;
      gradient[at] -= factor * (1 - smoothing);
      loss += logarithms[line] - (1 - smoothing) * (logits[at] - hn::GetLane(powers.largest[line]));
    }
  });
  return loss;
}

}  // namespace hone::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::kernels {

HWY_EXPORT(softmax_lines);
HWY_EXPORT(softmax_gradient_lines);
HWY_EXPORT(cross_entropy_lines);

void softmax(const Lines& lines, bool logarithm, const float* x, float* y) {
  HWY_DYNAMIC_DISPATCH(softmax_lines)(lines, logarithm, x, y);
}

void softmax_gradient(const Lines& lines, bool logarithm, const float* dy, const float* y,
                      float* dx) {
  HWY_DYNAMIC_DISPATCH(softmax_gradient_lines)(lines, logarithm, dy, y, dx);
}

double cross_entropy(const Lines& lines, float factor, float smoothing, const float* logits,
                     const float* labels, float* gradient) {
  return HWY_DYNAMIC_DISPATCH(cross_entropy_lines)(lines, factor, smoothing, logits, labels,
                                                   gradient);
}

}  // namespace hone::kernels
#endif
