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

HWY_INLINE Vector times(double factor, Vector x) { return splat(static_cast<float>(factor)) * x; }

// sum + factor * x
HWY_INLINE Vector plus(Vector sum, double factor, Vector x) {
  return hn::MulAdd(splat(static_cast<float>(factor)), x, sum);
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

struct Filter {
  static constexpr size_t kIn = 3, kOut = 6;
  static HWY_INLINE Line<6> apply(const Line<3>& g) {
    const Vector even_a = plus(g[0], kAA, g[2]);
    const Vector even_b = plus(g[0], kBB, g[2]);
    return {g[0],
            plus(even_a, kA, g[1]),
            minus(even_a, kA, g[1]),
            plus(even_b, kB, g[1]),
            minus(even_b, kB, g[1]),
            g[2]};
  }
};

struct Output {
  static constexpr size_t kIn = 6, kOut = 4;
  static HWY_INLINE Line<4> apply(const Line<6>& m) {
    const Vector even_a = times(kOverA, m[1] + m[2]);
    const Vector even_b = times(kOverB, m[3] + m[4]);
    const Vector odd_a = times(kOverA * kA, m[1] - m[2]);
    const Vector odd_b = times(kOverB * kB, m[3] - m[4]);
    return {plus(even_a + even_b, kOver0, m[0]), odd_a + odd_b,
            plus(times(kAA, even_a), kBB, even_b), plus(plus(m[5], kAA, odd_a), kBB, odd_b)};
  }
};

// The transpose of Output.
struct OutputGradient {
  static constexpr size_t kIn = 4, kOut = 6;
  static HWY_INLINE Line<6> apply(const Line<4>& y) {
    const Vector even_a = times(kOverA, plus(y[0], kAA, y[2]));
    const Vector even_b = times(kOverB, plus(y[0], kBB, y[2]));
    const Vector odd_a = plus(y[1], kAA, y[3]);
    const Vector odd_b = plus(y[1], kBB, y[3]);
    return {times(kOver0, y[0]),
            plus(even_a, kOverA * kA, odd_a),
            minus(even_a, kOverA * kA, odd_a),
            plus(even_b, kOverB * kB, odd_b),
            minus(even_b, kOverB * kB, odd_b),
            y[3]};
  }
};

// The transpose of Filter.
struct FilterGradient {
  static constexpr size_t kIn = 6, kOut = 3;
  static HWY_INLINE Line<3> apply(const Line<6>& u) {
    const Vector even_a = u[1] + u[2];
    const Vector even_b = u[3] + u[4];
    return {u[0] + even_a + even_b, plus(times(kA, u[1] - u[2]), kB, u[3] - u[4]),
            plus(plus(u[5], kAA, even_a), kBB, even_b)};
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

}  // namespace

void transform_by_kind(WinogradTransform kind, const Squares<const float>& from,
                       const Squares<float>& to, int64_t count, Lookahead& lookahead) {
  switch (kind) {
    case WinogradTransform::kInput:
      return transform_squares<Input>(from, to, count, lookahead);
    case WinogradTransform::kFilter:
      return transform_squares<Filter>(from, to, count, lookahead);
    case WinogradTransform::kOutput:
      return transform_squares<Output>(from, to, count, lookahead);
    case WinogradTransform::kOutputGradient:
      return transform_squares<OutputGradient>(from, to, count, lookahead);
    case WinogradTransform::kFilterGradient:
      return transform_squares<FilterGradient>(from, to, count, lookahead);
    case WinogradTransform::kAddFilterGradient:
      return transform_squares<FilterGradient, true>(from, to, count, lookahead);
  }
}

}  // namespace hone::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::kernels {

HWY_EXPORT(transform_by_kind);

void transform(WinogradTransform kind, const Squares<const float>& from, const Squares<float>& to,
               int64_t count, Lookahead& lookahead) {
  HWY_DYNAMIC_DISPATCH(transform_by_kind)(kind, from, to, count, lookahead);
}

}  // namespace hone::kernels
#endif
