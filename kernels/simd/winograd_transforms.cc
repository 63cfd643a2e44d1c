#include "kernels/simd/winograd_transforms.h"

#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/winograd_transforms.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hone::kernels::HWY_NAMESPACE {
namespace {

template <size_t kSize>
using Line = std::array<Vector, kSize>;

// Points are in the order 0, a, -a, b, -b, infinity.
constexpr double kA = 5.0 / 8;
constexpr double kB = 3.0 / 2;
constexpr double kAA = kA * kA;
constexpr double kBB = kB * kB;
// The denominators of Lagrange's polynomials. The output transform applies them, since for wide
// layers it is the filter transform that runs most often.
constexpr double kOver0 = 1 / (kAA * kBB);
constexpr double kOverA = 1 / (2 * kAA * (kAA - kBB));
constexpr double kOverB = 1 / (2 * kBB * (kBB - kAA));

// The factors are constants, so these choices cost nothing.
HWY_INLINE Vector times(double factor, Vector x) {
  return factor == 1 ? x : splat(static_cast<float>(factor)) * x;
}

// sum + factor * x
HWY_INLINE Vector plus(Vector sum, double factor, Vector x) {
  return factor == 1 ? sum + x : hn::MulAdd(splat(static_cast<float>(factor)), x, sum);
}
HWY_INLINE Vector minus(Vector sum, double factor, Vector x) {
  return hn::NegMulAdd(splat(static_cast<float>(factor)), x, sum);
}

// Each of these is a transform along one axis, from kIn values to kOut.

struct Input {
  static constexpr size_t kIn = 6, kOut = 6;
  static HWY_INLINE Line<6> apply(const Line<6>& d) {
    const Vector even_a = minus(d[4], kBB, d[2]);
    const Vector odd_a = minus(d[3], kBB, d[1]);
    const Vector even_b = minus(d[4], kAA, d[2]);
    const Vector odd_b = minus(d[3], kAA, d[1]);
    return {plus(minus(d[4], kAA + kBB, d[2]), kAA * kBB, d[0]),
            plus(even_a, kA, odd_a),
            minus(even_a, kA, odd_a),
            plus(even_b, kB, odd_b),
            minus(even_b, kB, odd_b),
            plus(minus(d[5], kAA + kBB, d[3]), kAA * kBB, d[1])};
  }
};

// A polynomial's values at the points, over the denominators if kScaled.
template <size_t kTerms, bool kScaled>
struct Evaluate {
  static constexpr size_t kIn = kTerms, kOut = 6;

  // Horner's rule on the terms of one parity.
  static HWY_INLINE Vector half(const Line<kTerms>& g, size_t first, double square) {
    size_t k = first + (kTerms - 1 - first) / 2 * 2;
    Vector sum = g[k];
#pragma GCC unroll 2
    for (; k > first; k -= 2) sum = plus(g[k - 2], square, sum);
    return sum;
  }
  static HWY_INLINE Line<2> at(const Line<kTerms>& g, double point, double over) {
    const Vector even = times(kScaled ? over : 1, half(g, 0, point * point));
    const Vector odd = half(g, 1, point * point);
    const double factor = kScaled ? over * point : point;
    return {plus(even, factor, odd), minus(even, factor, odd)};
  }
  static HWY_INLINE Line<6> apply(const Line<kTerms>& g) {
    const Line<2> a = at(g, kA, kOverA);
    const Line<2> b = at(g, kB, kOverB);
    return {times(kScaled ? kOver0 : 1, g[0]), a[0], a[1], b[0], b[1], g[kTerms - 1]};
  }
};

// The transpose of Evaluate.
template <size_t kTerms, bool kScaled>
struct Collect {
  static constexpr size_t kIn = 6, kOut = kTerms;
  static HWY_INLINE Line<kTerms> apply(const Line<6>& m) {
    const Line<2> a = {m[1] + m[2], m[1] - m[2]};
    const Line<2> b = {m[3] + m[4], m[3] - m[4]};
    Line<kTerms> y;
    double a_power = kScaled ? kOverA : 1;
    double b_power = kScaled ? kOverB : 1;
#pragma GCC unroll 5
    for (size_t k = 0; k < kTerms; ++k, a_power *= kA, b_power *= kB) {
      y[k] = k + 1 == kTerms ? plus(m[5], a_power, a[k % 2]) : times(a_power, a[k % 2]);
      y[k] = plus(y[k], b_power, b[k % 2]);
    }
    y[0] = plus(y[0], kScaled ? kOver0 : 1, m[0]);
    return y;
  }
};

// Applies the transform down the columns of each square, then along its lines.
template <typename Transform, bool kAccumulate = false>
HWY_NOINLINE void transform_squares(const Squares<const float> from, const Squares<float> to,
                                    int64_t count, Lookahead& lookahead) {
  constexpr size_t kIn = Transform::kIn;
  constexpr size_t kOut = Transform::kOut;
  Lookahead::Cursor ahead = lookahead.take(count * kVectorsPerBlock * int64_t{kIn + kOut});
  for (int64_t square = 0; square < count; ++square) {
    for (int64_t lane = 0; lane < kBlock; lane += kLanes) {
      std::array<Line<kOut>, kIn> columns;
      const float* in = from.data + square * from.square_stride + lane;
#pragma GCC unroll 6
      for (size_t column = 0; column < kIn; ++column, in += from.column_stride) {
        Line<kIn> values;
#pragma GCC unroll 6
        for (int64_t line = 0; line < int64_t{kIn}; ++line) {
          values[line] = load(in + line * from.line_stride);
        }
        columns[column] = Transform::apply(values);
        ahead.fetch();
      }
      float* out = to.data + square * to.square_stride + lane;
#pragma GCC unroll 6
      for (size_t line = 0; line < kOut; ++line, out += to.line_stride) {
        Line<kIn> values;
#pragma GCC unroll 6
        for (size_t column = 0; column < kIn; ++column) values[column] = columns[column][line];
        const Line<kOut> results = Transform::apply(values);
#pragma GCC unroll 6
        for (int64_t column = 0; column < int64_t{kOut}; ++column) {
          float* const at = out + column * to.column_stride;
          store(kAccumulate ? load(at) + results[column] : results[column], at);
        }
        ahead.fetch();
      }
    }
  }
}

template <size_t kFilter>
auto loops_of(WinogradTransform kind) {
  constexpr size_t kTile = winograd_tile(kFilter);
  // In the order of the enum.
  constexpr std::array kLoops = {transform_squares<Input>,
                                 transform_squares<Evaluate<kFilter, false>>,
                                 transform_squares<Collect<kTile, true>>,
                                 transform_squares<Evaluate<kTile, true>>,
                                 transform_squares<Collect<kFilter, false>>,
                                 transform_squares<Collect<kFilter, false>, true>};
  return kLoops[static_cast<size_t>(kind)];
}

}  // namespace

void transform_by_kind(WinogradTransform kind, int64_t filter_side,
                       const Squares<const float>& from, const Squares<float>& to, int64_t count,
                       Lookahead& lookahead) {
  (filter_side == 3 ? loops_of<3>(kind) : loops_of<5>(kind))(from, to, count, lookahead);
}

}  // namespace hone::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::kernels {

HWY_EXPORT(transform_by_kind);

void transform(WinogradTransform kind, int64_t filter_side, const Squares<const float>& from,
               const Squares<float>& to, int64_t count, Lookahead& lookahead) {
  HWY_DYNAMIC_DISPATCH(transform_by_kind)(kind, filter_side, from, to, count, lookahead);
}

}  // namespace hone::kernels
#endif
