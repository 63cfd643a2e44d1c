#include "kernels/simd/planes.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/planes.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd/functions-inl.h"
#include "kernels/simd/lookahead.h"
#include "kernels/simd/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hone::kernels::HWY_NAMESPACE {
namespace {

// The loops that compute take runs of whole vectors, and so have no branch. Ragged, strided and
// broadcast operands come to them through a buffer, on a path that is compiled once for all.
constexpr int64_t kRunVectors = 64;

struct Run {
  float* out;
  const float* a;
  const float* b;
  Loop vectors;
  Loop lanes;  // of each vector
  const float* ahead;
};

class RunBuffers {
 public:
  // The same run, with its inputs in whole vectors. Lanes past the end are 0.
  Run staged(Run run) {
    stage(run.a, kA, run);
    if (run.b != nullptr) stage(run.b, kB, run);
    return run;
  }
  float* output() { return floats_[kOut].data(); }

  static bool is_whole(const Run& run, Operand which) {
    return run.lanes.extent == kLanes && run.lanes.strides[which] == 1;
  }

 private:
  HWY_INLINE void stage(const float*& data, Operand which, Run& run) {
    if (is_whole(run, which)) return;
    const int64_t step = run.vectors.strides[which];
    gather(data, step == 0 ? 1 : run.vectors.extent, step, run.lanes.extent,
           run.lanes.strides[which], floats_[which].data());
    data = floats_[which].data();
    run.vectors.strides[which] = step == 0 ? 0 : kLanes;
  }

  static HWY_NOINLINE void gather(const float* from, int64_t count, int64_t step, int64_t lanes,
                                  int64_t stride, float* to) {
    const auto mask = hn::FirstN(Tag(), lanes);
    for (int64_t i = 0; i < count; ++i, from += step, to += kLanes) {
      store(stride == 0 ? hn::IfThenElseZero(mask, splat(*from)) : load_some(from, lanes, stride),
            to);
      Lookahead::Cursor::from(from, kRunVectors * step).fetch();
    }
  }

  alignas(64) std::array<std::array<float, kRunVectors * kLanes>, kOperands> floats_;
};

// Long lines are cut into runs. Short ones, and the ragged ends of all, are taken down the lines.
template <typename Visit>
HWY_INLINE void for_each_run(const Plane& p, bool prefers_lines, const Visit& visit) {
  const int64_t whole = p.inner.extent / kLanes;
  const bool along_lines = prefers_lines && whole > std::min(p.outer.extent - 1, int64_t{4});
  const float* ahead = p.ahead != nullptr ? p.ahead : p.a;
  const auto run = [&](int64_t line, int64_t column, const Loop& vectors) HWY_ATTR {
    const auto at = [&](auto* start, Operand which) {
      return start != nullptr
                 ? start + line * p.outer.strides[which] + column * p.inner.strides[which]
                 : start;
    };
    const Loop lanes = {std::min(kLanes, p.inner.extent - column), p.inner.strides};
    visit(Run{at(p.out, kOut), at(p.a, kA), at(p.b, kB), vectors, lanes, ahead});
    if (p.ahead != nullptr) ahead += vectors.extent * lanes.extent;
  };
  Loop across = p.inner;
  for (int64_t& stride : across.strides) stride *= kLanes;
  for (int64_t line = 0; line < p.outer.extent; line += kRunVectors) {
    const Loop down = {std::min(kRunVectors, p.outer.extent - line), p.outer.strides};
    for (int64_t i = 0; along_lines && i < down.extent; ++i) {
      for (int64_t done = 0; done < whole; done += kRunVectors) {
        across.extent = std::min(kRunVectors, whole - done);
        run(line + i, done * kLanes, across);
      }
    }
    for (int64_t column = along_lines ? whole * kLanes : 0; column < p.inner.extent;
         column += kLanes)
      run(line, column, down);
  }
}

using RunFunction = void (*)(const Run& run, const void* function);

template <bool kHasB, typename Function>
HWY_NOINLINE void map_run(const Run& run, const void* erased) {
  const Function function = *static_cast<const Function*>(erased);
  const auto [out_step, a_step, b_step] = run.vectors.strides;
  auto ahead = Lookahead::Cursor::from(run.ahead, 0, kLanes);
  float* out = run.out;
  const float* a = run.a;
  const float* b = run.b;
  for (int64_t left = run.vectors.extent; left > 0; --left, out += out_step, a += a_step) {
    if constexpr (kHasB) {
      store(function(load(a), load(b)), out);
      b += b_step;
    } else {
      store(function(load(a)), out);
    }
    ahead.fetch();
  }
}

HWY_NOINLINE void map_runs(const Plane& plane, RunFunction compute, const void* function) {
  const auto& [extent, strides] = plane.inner;
  if (plane.outer.extent == 1 && extent % kLanes == 0 && strides[kOut] == 1 && strides[kA] == 1 &&
      (plane.b == nullptr || strides[kB] == 1)) {
    return compute({plane.out,
                    plane.a,
                    plane.b,
                    {extent / kLanes, {kLanes, kLanes, kLanes}},
                    {kLanes, {1, 1, 1}},
                    plane.ahead != nullptr ? plane.ahead : plane.a},
                   function);
  }
  RunBuffers buffers;  // NOLINT(*-member-init): written before it is read
  for_each_run(plane, true, [&](const Run& run) HWY_ATTR {
    Run whole = buffers.staged(run);
    if (RunBuffers::is_whole(run, kOut)) return compute(whole, function);
    whole.out = buffers.output();
    whole.vectors.strides[kOut] = kLanes;
    compute(whole, function);
    for (int64_t i = 0; i < run.vectors.extent; ++i) {
      store_some(load(whole.out + i * kLanes), run.out + i * run.vectors.strides[kOut],
                 run.lanes.extent, run.lanes.strides[kOut]);
    }
  });
}

// out = function(a), or function(a, b).
template <bool kHasB, typename Function>
HWY_INLINE void map(const Plane& plane, const Function& function) {
  map_runs(plane, map_run<kHasB, Function>, &function);
}

// Of a, or of a * b. Runs are short, so rounding grows slowly.
HWY_NOINLINE Vector sum_of_run(const Run& run) {
  const auto [out_step, a_step, b_step] = run.vectors.strides;
  auto ahead = Lookahead::Cursor::from(run.ahead, 0, kLanes);
  const auto add = [&, a_step = a_step, b_step = b_step](Vector sum, int64_t i) HWY_ATTR {
    ahead.fetch();
    const Vector a = load(run.a + i * a_step);
    return run.b != nullptr ? hn::MulAdd(a, load(run.b + i * b_step), sum) : sum + a;
  };
  const int64_t count = run.vectors.extent;
  Vector even = count % 2 != 0 ? add(zero(), count - 1) : zero();
  Vector odd = zero();
  for (int64_t i = 0; i + 1 < count; i += 2) {
    even = add(even, i);
    odd = add(odd, i + 1);
  }
  return even + odd;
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
  for (const auto& [rows, columns] : {std::pair{p.inner, p.outer}, {p.outer, p.inner}}) {
    if (rows.strides[kOut] == 1 && rows.strides[kA] > 1 && columns.strides[kA] == 1) {
      return transpose_plane(p.a, rows.strides[kA], p.out, columns.strides[kOut], rows.extent,
                             columns.extent);
    }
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
    const auto [lines, strides] = p.outer;
    const int64_t count = p.inner.extent;
    // The hardware does not look ahead of masked loads.
    auto ahead = Lookahead::Cursor::from(p.a, 4 * kBlock * strides[kA], strides[kA]);
    float* out = p.out;
    const float* a = p.a;
    for (int64_t line = 0; line < lines; ++line, out += strides[kOut], a += strides[kA]) {
      store_some(load_some(a, count), out, count);
      ahead.fetch();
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
  const bool sums_lines = plane.outer.strides[kOut] == 0;
  const bool sums_lanes = plane.inner.strides[kOut] == 0;
  const auto add = [&](Plane part) HWY_ATTR {
    part.b = part.out;
    for (Loop* loop : {&part.outer, &part.inner}) loop->strides[kB] = loop->strides[kOut];
    map<true>(part,
              [=](Vector a, Vector sum) HWY_ATTR { return hn::MulAdd(a, splat(factor), sum); });
  };
  if (!sums_lines && !sums_lanes) return add(plane);
  // A few long lines, as those of partial sums are, go one after another.
  if (!sums_lanes && plane.b == nullptr &&
      plane.outer.extent <= std::min(kRunVectors, plane.inner.extent / kLanes)) {
    for (int64_t line = 0; line < plane.outer.extent; ++line)
      add({.out = plane.out, .a = plane.a + line * plane.outer.strides[kA], .inner = plane.inner});
    return;
  }
  RunBuffers buffers;  // NOLINT(*-member-init)
  Vector total = zero();
  for_each_run(plane, sums_lanes, [&](const Run& run) HWY_ATTR {
    const Run whole = buffers.staged(run);
    const auto [lanes, steps] = run.lanes;
    if (!sums_lanes) {
      const Vector before = load_some(run.out, lanes, steps[kOut]);
      store_some(hn::MulAdd(sum_of_run(whole), splat(factor), before), run.out, lanes, steps[kOut]);
    } else if (sums_lines) {
      total += sum_of_run(whole);
    } else if (run.vectors.strides[kOut] == 0) {
      *run.out += factor * sum_of_lanes(sum_of_run(whole));
    } else {
      for (int64_t i = 0; i < run.vectors.extent; ++i) {
        run.out[i * run.vectors.strides[kOut]] +=
            factor * sum_of_lanes(load(whole.a + i * whole.vectors.strides[kA]));
      }
    }
  });
  if (sums_lines && sums_lanes) *plane.out += factor * sum_of_lanes(total);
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
