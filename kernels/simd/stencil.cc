#include "kernels/simd/stencil.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/stencil.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hone::kernels::HWY_NAMESPACE {
namespace {

// Eight sums in flight keep two multipliers with a latency of four busy.
constexpr int kMaxColumns = 8;
constexpr int kMaxTaps = 9;

// Cuts `total` into the fewest even parts of at most kMost, and calls `body(first, size)` for each,
// with the size as a type.
template <int kMost, typename Body>
HWY_INLINE void in_even_parts(int64_t total, const Body& body) {
  for (int64_t first = 0, parts = divide_up(total, kMost); parts > 0; --parts) {
    const int64_t size = divide_up(total - first, parts);
    [&]<int... kLess>(std::integer_sequence<int, kLess...>) HWY_ATTR {
      ((size == kLess + 1 ? body(first, std::integral_constant<int, kLess + 1>()) : void()), ...);
    }
    (std::make_integer_sequence<int, kMost>());
    first += size;
  }
}

// A strip of kColumns, down all lines. kStep is the input's column step, or 0 for any other. The
// taps come in runs of kRun neighbours, which share their loads.
template <int kColumns, int kStep, int kRun>
HWY_NOINLINE void correlate_strip(const Sweep& sweep, const float* input, const float* filter,
                                  int64_t filter_step, float* output, Lookahead& lookahead) {
  constexpr int kSpacing = std::max(kStep, 1);
  const int64_t load_step = (kStep != 0 ? 1 : sweep.input.column) * kBlock;
  const Tap* const end = sweep.taps.data() + sweep.taps.size();
  Lookahead::Cursor ahead = lookahead.take(sweep.lines * std::ssize(sweep.taps) * kVectorsPerBlock);
  for (int64_t line = 0; line < sweep.lines; ++line) {
    for (int64_t lane = 0; lane < kBlock; lane += kLanes) {
      const float* const in = input + line * sweep.input.line * kBlock + lane;
      std::array<std::array<Vector, kColumns>, 1> tile;
      auto& [sums] = tile;
#pragma GCC unroll 8
      for (Vector& sum : sums) sum = zero();
      for (const Tap* run = sweep.taps.data(); run != end; run += kRun) {
        std::array<Vector, kRun> weights;
#pragma GCC unroll 7
        for (int t = 0; t < kRun; ++t) {
          weights[t] = load(filter + run[t].index * filter_step + lane);
          ahead.fetch();
        }
        const float* const at = in + run->offset * kBlock;
#pragma GCC unroll 20
        for (int i = 0; i < (kColumns - 1) * kSpacing + kRun; ++i) {
          const Vector x = load_once(at + i * load_step);
#pragma GCC unroll 7
          for (int t = 0; t < kRun; ++t) {
            const int column = (i - t) / kSpacing;
            if (i < t || (i - t) % kSpacing != 0 || column >= kColumns) continue;
            sums[column] = hn::MulAdd(x, weights[t], sums[column]);
          }
        }
      }
      finish_sums(sweep.finish, lane, tile);
      float* out = output + line * sweep.output.line * kBlock + lane;
      const int64_t store_step = sweep.output.column * kBlock;
#pragma GCC unroll 8
      for (int i = 0; i < kColumns; ++i) store(sums[i], out + i * store_step);
    }
  }
}

template <int kTaps>
HWY_NOINLINE void correlate_taps(const Sweep& sweep, const Tap* taps, const float* input,
                                 const float* output, float* filter, Lookahead& lookahead) {
  std::array<const float*, kTaps> starts{};
#pragma GCC unroll 9
  for (int t = 0; t < kTaps; ++t) starts[t] = input + taps[t].offset * kBlock;
  const int64_t step = sweep.input.column * kBlock;
  const int64_t out_step = sweep.output.column * kBlock;
  for (int64_t lane = 0; lane < kBlock; lane += kLanes) {
    Lookahead::Cursor ahead = lookahead.take(sweep.lines * sweep.columns);
    std::array<Vector, kTaps> sums;
#pragma GCC unroll 9
    for (Vector& sum : sums) sum = zero();
    for (int64_t line = 0; line < sweep.lines; ++line) {
      int64_t at = line * sweep.input.line * kBlock + lane;
      const float* out = output + line * sweep.output.line * kBlock + lane;
      for (const float* end = out + sweep.columns * out_step; out != end;
           out += out_step, at += step) {
        const Vector factor = load(out);
#pragma GCC unroll 9
        for (int t = 0; t < kTaps; ++t) sums[t] = hn::MulAdd(load(starts[t] + at), factor, sums[t]);
        ahead.fetch();
      }
    }
#pragma GCC unroll 9
    for (int t = 0; t < kTaps; ++t) {
      float* const total = filter + taps[t].index * kBlock + lane;
      store(load(total) + sums[t], total);
    }
  }
}

// The maxima alone, of a strip of kColumns.
template <int kColumns>
HWY_NOINLINE void pool_strip(const Sweep& sweep, const float* input, float* output,
                             Lookahead& lookahead) {
  const int64_t step = sweep.input.column * kBlock;
  Lookahead::Cursor ahead =
      lookahead.take(sweep.lines * std::ssize(sweep.taps) * kVectorsPerBlock * 2);
  for (int64_t line = 0; line < sweep.lines; ++line) {
    for (int64_t lane = 0; lane < kBlock; lane += kLanes) {
      std::array<Vector, kColumns> best;
      best.fill(splat(-std::numeric_limits<float>::infinity()));
      for (const Tap tap : sweep.taps) {
        const float* const at = input + (line * sweep.input.line + tap.offset) * kBlock + lane;
#pragma GCC unroll 4
        for (int i = 0; i < kColumns; ++i) best[i] = hn::Max(best[i], load(at + i * step));
        ahead.fetch();
        ahead.fetch();
      }
      float* const out = output + line * sweep.output.line * kBlock + lane;
#pragma GCC unroll 4
      for (int i = 0; i < kColumns; ++i) store(best[i], out + i * kBlock);
    }
  }
}

// Calls `body(input offset, output offset)` for each vector of each position.
template <typename Body>
HWY_INLINE void for_each_position(const Sweep& sweep, Lookahead& lookahead, const Body& body) {
  constexpr int64_t kFetches = 4;  // pooling moves about that many cache lines for each position
  Lookahead::Cursor ahead = lookahead.take(sweep.lines * sweep.columns * kFetches);
  for (int64_t line = 0; line < sweep.lines; ++line) {
    for (int64_t column = 0; column < sweep.columns; ++column) {
      const int64_t in = (line * sweep.input.line + column * sweep.input.column) * kBlock;
      const int64_t out = (line * sweep.output.line + column * sweep.output.column) * kBlock;
      for (int64_t lane = 0; lane < kBlock; lane += kLanes) body(in + lane, out + lane);
      for (int64_t i = 0; i < kFetches; ++i) ahead.fetch();
    }
  }
}

}  // namespace

void correlate_sweep(const Sweep& sweep, const float* input, const float* filter, float* output,
                     Lookahead& lookahead) {
  static constexpr auto kOnes = [] {
    std::array<float, kBlock> ones{};
    ones.fill(1);
    return ones;
  }();
  in_even_parts<kMaxColumns>(sweep.columns, [&](int64_t first, auto columns) HWY_ATTR {
    auto* strip = correlate_strip<columns, 0, 1>;
    if (sweep.input.column == 1) {
      strip = correlate_strip<columns, 1, 1>;
      if (sweep.run == 3) strip = correlate_strip<columns, 1, 3>;
      if (sweep.run == 5) strip = correlate_strip<columns, 1, 5>;
      if (sweep.run == 7) strip = correlate_strip<columns, 1, 7>;
    } else if (sweep.input.column == 2) {
      if (sweep.run == 3) strip = correlate_strip<columns, 2, 3>;
      if (sweep.run == 5) strip = correlate_strip<columns, 2, 5>;
    }
    strip(sweep, input + first * sweep.input.column * kBlock,
          filter != nullptr ? filter : kOnes.data(), filter != nullptr ? kBlock : 0,
          output + first * sweep.output.column * kBlock, lookahead);
  });
}

void correlate_filter_sweep(const Sweep& sweep, const float* input, const float* output,
                            float* filter, Lookahead& lookahead) {
  in_even_parts<kMaxTaps>(std::ssize(sweep.taps), [&](int64_t first, auto taps) HWY_ATTR {
    correlate_taps<taps>(sweep, &sweep.taps[first], input, output, filter, lookahead);
  });
}

void pool_max_sweep(const Sweep& sweep, const float* input, float* output, float* winner,
                    Lookahead& lookahead) {
  const std::span<const Tap> taps = sweep.taps;
  if (winner == nullptr) {
    return in_even_parts<4>(sweep.columns, [&](int64_t first, auto columns) HWY_ATTR {
      pool_strip<columns>(sweep, input + first * sweep.input.column * kBlock,
                          output + first * kBlock, lookahead);
    });
  }
  for_each_position(sweep, lookahead, [=](int64_t in, int64_t out) HWY_ATTR {
    Vector best = splat(-std::numeric_limits<float>::infinity());
    Vector best_index = zero();
    Vector index = zero();
    for (const Tap tap : taps) {
      const Vector value = load(input + in + tap.offset * kBlock);
      best_index = hn::IfThenElse(value > best, index, best_index);
      best = hn::Max(best, value);
      index += splat(1);
    }
    store(best, output + out);
    store(best_index, winner + out);
  });
}

void route_sweep(const Sweep& sweep, const float* input, const float* winner, float* output,
                 Lookahead& lookahead) {
  const std::span<const Tap> taps = sweep.taps;
  for_each_position(sweep, lookahead, [=](int64_t in, int64_t out) HWY_ATTR {
    Vector sum = zero();
    for (const Tap tap : taps) {
      const int64_t at = in + tap.offset * kBlock;
      sum += hn::IfThenElseZero(load(winner + at) == splat(static_cast<float>(tap.index)),
                                load(input + at));
    }
    store(sum, output + out);
  });
}

}  // namespace hone::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::kernels {

HWY_EXPORT(correlate_sweep);
HWY_EXPORT(correlate_filter_sweep);
HWY_EXPORT(pool_max_sweep);
HWY_EXPORT(route_sweep);

void correlate(const Sweep& sweep, const float* input, const float* filter, float* output,
               Lookahead& lookahead) {
  HWY_DYNAMIC_DISPATCH(correlate_sweep)(sweep, input, filter, output, lookahead);
}

void correlate_filter(const Sweep& sweep, const float* input, const float* output, float* filter,
                      Lookahead& lookahead) {
  HWY_DYNAMIC_DISPATCH(correlate_filter_sweep)(sweep, input, output, filter, lookahead);
}

void pool_max(const Sweep& sweep, const float* input, float* output, float* winner,
              Lookahead& lookahead) {
  HWY_DYNAMIC_DISPATCH(pool_max_sweep)(sweep, input, output, winner, lookahead);
}

void route_to_winners(const Sweep& sweep, const float* input, const float* winner, float* output,
                      Lookahead& lookahead) {
  HWY_DYNAMIC_DISPATCH(route_sweep)(sweep, input, winner, output, lookahead);
}

}  // namespace hone::kernels
#endif
