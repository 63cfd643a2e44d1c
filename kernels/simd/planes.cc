#include "kernels/simd/planes.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/planes.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd/functions-inl.h"
#include "kernels/simd/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hone::kernels::HWY_NAMESPACE {
namespace {

// The ragged and strided cases, out of line: they are slow anyway, and would be in every loop.
HWY_NOINLINE Vector gather(const float* from, int64_t count, int64_t stride) {
  return load_some(from, count, stride);
}
HWY_NOINLINE void scatter(Vector value, float* to, int64_t count, int64_t stride) {
  store_some(value, to, count, stride);
}

HWY_INLINE Vector read(const float* from, int64_t count, int64_t stride) {
  if (HWY_LIKELY(count >= kLanes && stride == 1)) return load(from);
  return count >= kLanes && stride == 0 ? splat(*from) : gather(from, count, stride);
}
HWY_INLINE void write(Vector value, float* to, int64_t count, int64_t stride) {
  if (HWY_LIKELY(count >= kLanes && stride == 1)) return store(value, to);
  scatter(value, to, count, stride);
}

// out = function(a), or function(a, b).
template <bool kHasB, typename Function>
HWY_NOINLINE void map(const Plane p, const Function function) {
  const auto [out_step, a_step, b_step] = p.inner.strides;
  for (int64_t line = 0; line < p.outer.extent; ++line) {
    float* const out = p.out + line * p.outer.strides[kOut];
    const float* const a = p.a + line * p.outer.strides[kA];
    const float* const b = p.b + line * p.outer.strides[kB];
    for (int64_t i = 0; i < p.inner.extent; i += kLanes) {
      const int64_t left = p.inner.extent - i;
      const Vector x = read(a + i * a_step, left, a_step);
      if constexpr (kHasB) {
        write(function(x, read(b + i * b_step, left, b_step)), out + i * out_step, left, out_step);
      } else {
        write(function(x), out + i * out_step, left, out_step);
      }
    }
  }
}

// One vector of a * b, or of a where there is no b. Lanes past the inner loop's end are 0.
HWY_INLINE Vector term(const Plane& p, int64_t line, int64_t i) {
  const auto operand = [&](const float* data, Operand which) HWY_ATTR {
    const int64_t step = p.inner.strides[which];
    return read(data + line * p.outer.strides[which] + i * step, p.inner.extent - i, step);
  };
  return p.b != nullptr ? operand(p.a, kA) * operand(p.b, kB) : operand(p.a, kA);
}

// The sum of term(0) to term(count - 1), in short runs, so that rounding grows slowly.
template <typename Term>
HWY_INLINE Vector sum_terms(int64_t count, const Term& term) {
  constexpr int64_t kRun = 128;
  Vector total = zero();
  for (int64_t first = 0; first < count; first += kRun) {
    Vector run = zero();
    for (int64_t i = first; i < std::min(count, first + kRun); ++i) run += term(i);
    total += run;
  }
  return total;
}

// Lane by lane, as whole powers of whole numbers have to be exact.
Vector power(Vector base, Vector exponent) {
  std::array<float, kLanes> bases{};
  std::array<float, kLanes> exponents{};
  store(base, bases.data());
  store(exponent, exponents.data());
  for (int64_t i = 0; i < kLanes; ++i) bases[i] = std::pow(bases[i], exponents[i]);
  return load(bases.data());
}

}  // namespace

void copy_plane(const Plane& p) {
  const bool is_transpose =
      p.inner.strides[kOut] == 1 && p.inner.strides[kA] > 1 && p.outer.strides[kA] == 1;
  if (is_transpose) {
    return transpose_plane(hn::Full128<float>(), p.a, p.inner.strides[kA], p.out,
                           p.outer.strides[kOut], p.inner.extent, p.outer.extent);
  }
  if (p.inner.extent >= kLanes && p.inner.strides[kOut] == 1 &&
      (p.inner.strides[kA] == 0 || p.inner.strides[kA] == 1)) {
    const int64_t step = p.inner.strides[kA];
    const int64_t last = p.inner.extent - kLanes;  // the last vector overlaps the one before
    for (int64_t line = 0; line < p.outer.extent; ++line) {
      float* const out = p.out + line * p.outer.strides[kOut];
      const float* const a = p.a + line * p.outer.strides[kA];
      for (int64_t i = 0; i < last; i += kLanes)
        store(step == 1 ? load(a + i) : splat(*a), out + i);
      store(step == 1 ? load(a + last) : splat(*a), out + last);
    }
    return;
  }
  if (!HWY_MEM_OPS_MIGHT_FAULT && p.inner.strides[kOut] == 1 && p.inner.strides[kA] == 1) {
    for (int64_t line = 0; line < p.outer.extent; ++line) {
      store_some(load_some(p.a + line * p.outer.strides[kA], p.inner.extent),
                 p.out + line * p.outer.strides[kOut], p.inner.extent);
    }
    return;
  }
  const auto [outer, inner] = std::pair{p.outer, p.inner};
  for (int64_t line = 0; line < outer.extent; ++line) {
    float* const out = p.out + line * outer.strides[kOut];
    const float* const a = p.a + line * outer.strides[kA];
    for (int64_t i = 0; i < inner.extent; ++i)
      out[i * inner.strides[kOut]] = a[i * inner.strides[kA]];
  }
}

void apply_unary(const Unary& unary, const Plane& plane) {
  with_function(unary, [&](auto f) HWY_ATTR {
    map<false>(plane, [f](Vector x) HWY_ATTR { return f.value(x); });
  });
}

void apply_unary_gradient(const Unary& unary, const Plane& plane) {
  with_function(unary, [&](auto f) HWY_ATTR {
    map<true>(plane, [f](Vector dy, Vector at) HWY_ATTR { return f.chain(dy, at); });
  });
}

void apply_binary(BinaryFunction function, const Plane& plane) {
  switch (function) {
    case BinaryFunction::kAdd:
      return map<true>(plane, [](Vector a, Vector b) HWY_ATTR { return a + b; });
    case BinaryFunction::kSubtract:
      return map<true>(plane, [](Vector a, Vector b) HWY_ATTR { return a - b; });
    case BinaryFunction::kMultiply:
      return map<true>(plane, [](Vector a, Vector b) HWY_ATTR { return a * b; });
    case BinaryFunction::kDivide:
      return map<true>(plane, [](Vector a, Vector b) HWY_ATTR { return a / b; });
    case BinaryFunction::kMaximum:
      return map<true>(plane, [](Vector a, Vector b) HWY_ATTR {
        return hn::IfThenElse(hn::Or(a > b, hn::IsNaN(a)), a, b);
      });
    case BinaryFunction::kPower:
      return map<true>(plane, [](Vector a, Vector b) HWY_ATTR { return power(a, b); });
    case BinaryFunction::kLess:
      return map<true>(
          plane, [](Vector a, Vector b) HWY_ATTR { return hn::IfThenElseZero(a < b, splat(1)); });
    case BinaryFunction::kEqual:
      return map<true>(
          plane, [](Vector a, Vector b) HWY_ATTR { return hn::IfThenElseZero(a == b, splat(1)); });
    case BinaryFunction::kMask:
      return map<true>(
          plane, [](Vector a, Vector b) HWY_ATTR { return hn::IfThenZeroElse(b == zero(), a); });
  }
}

void accumulate_plane(float factor, const Plane& plane) {
  const Plane p = plane;
  const int64_t step = p.inner.strides[kOut];
  const auto add_vector = [&](Vector sum, float* out, int64_t i) HWY_ATTR {
    const int64_t left = p.inner.extent - i;
    write(hn::MulAdd(sum, splat(factor), read(out + i * step, left, step)), out + i * step, left,
          step);
  };
  if (step != 0 && p.outer.strides[kOut] == 0) {
    for (int64_t i = 0; i < p.inner.extent; i += kLanes) {
      add_vector(sum_terms(p.outer.extent, [&](int64_t line) HWY_ATTR { return term(p, line, i); }),
                 p.out, i);
    }
    return;
  }
  for (int64_t line = 0; line < p.outer.extent; ++line) {
    float* const out = p.out + line * p.outer.strides[kOut];
    if (step == 0) {
      const auto vector = [&](int64_t index) HWY_ATTR { return term(p, line, index * kLanes); };
      *out += factor * sum_of_lanes(sum_terms(divide_up(p.inner.extent, kLanes), vector));
    } else {
      for (int64_t i = 0; i < p.inner.extent; i += kLanes) add_vector(term(p, line, i), out, i);
    }
  }
}

}  // namespace hone::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::kernels {

HWY_EXPORT(copy_plane);
HWY_EXPORT(apply_unary);
HWY_EXPORT(apply_unary_gradient);
HWY_EXPORT(apply_binary);
HWY_EXPORT(accumulate_plane);

void copy(const Plane& plane) { HWY_DYNAMIC_DISPATCH(copy_plane)(plane); }

void apply(const Unary& unary, const Plane& plane) {
  HWY_DYNAMIC_DISPATCH(apply_unary)(unary, plane);
}

void apply_gradient(const Unary& unary, const Plane& plane) {
  HWY_DYNAMIC_DISPATCH(apply_unary_gradient)(unary, plane);
}

void apply(BinaryFunction function, const Plane& plane) {
  HWY_DYNAMIC_DISPATCH(apply_binary)(function, plane);
}

void accumulate(float factor, const Plane& plane) {
  HWY_DYNAMIC_DISPATCH(accumulate_plane)(factor, plane);
}

}  // namespace hone::kernels
#endif
