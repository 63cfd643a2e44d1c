#include "kernels/simd/staging.h"

#include <algorithm>
#include <array>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/staging.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd/functions-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hone::kernels::HWY_NAMESPACE {
namespace {

// Null where the matrix is.
template <typename Float>
Float* row_of(const BlockedMatrix<Float>& matrix, int64_t block, int64_t row) {
  return matrix.data != nullptr ? matrix.at(block, row) : nullptr;
}

// One value for each channel of a block.
struct Channels {
  std::array<Vector, kVectorsPerBlock> vectors;

  Channels(const float* values, int64_t block, float absent) {
    for (int64_t v = 0; v < kVectorsPerBlock; ++v) {
      vectors[v] = values != nullptr ? load(values + block * kBlock + v * kLanes) : splat(absent);
    }
  }
  Vector& operator[](int64_t v) { return vectors[v]; }
  Vector operator[](int64_t v) const { return vectors[v]; }
};

// One block of a ScaledMatrix.
struct ScaledBlock {
  const float* data;
  Channels scale;
  Channels shift;

  ScaledBlock(const ScaledMatrix& from, int64_t block)
      : data(row_of(from.matrix, block, 0)),
        scale(from.scale, block, 1),
        shift(from.shift, block, 0) {}
  [[nodiscard]] Vector at(int64_t offset, int64_t v) const {
    return hn::MulAdd(load(data + offset + v * kLanes), scale[v], shift[v]);
  }
};

template <bool kHasSecond, typename Function>
HWY_NOINLINE void stage_blocks(const Source& source, const Region region, const Tile to,
                               const Function function, Lookahead& lookahead) {
  const int64_t step = region.row_step * kBlock;
  for (int64_t b = 0; b < region.blocks; ++b) {
    const ScaledBlock x(source.x, region.block + b);
    const ScaledBlock second(source.second, region.block + b);
    Lookahead::Cursor ahead = lookahead.take(region.lines * region.rows);
    for (int64_t line = 0; line < region.lines; ++line) {
      int64_t offset = (region.row + line * region.line_step) * kBlock;
      float* out = to.matrix.at(b, line * to.line_step);
      for (const float* end = out + region.rows * kBlock; out != end; out += kBlock) {
        for (int64_t v = 0; v < kVectorsPerBlock; ++v) {
          Vector value = x.at(offset, v);
          if constexpr (kHasSecond) {
            value = hn::MulAdd(load(second.data + offset + v * kLanes), second.scale[v], value);
          }
          store(function.value(value), out + v * kLanes);
        }
        offset += step;
        ahead.fetch();
      }
    }
  }
}

// A second look at the staged tile, in runs of rows from one sample.
void apply_by_sample(const Source& source, const Region& region, const Tile& tile) {
  for (int64_t line = 0; line < region.lines; ++line) {
    for (int64_t done = 0; done < region.rows;) {
      const int64_t row = region.row + line * region.line_step + done * region.row_step;
      const int64_t sample = row / source.sample_rows;
      const int64_t left = divide_up((sample + 1) * source.sample_rows - row, region.row_step);
      const int64_t rows = std::min(region.rows - done, left);
      for (int64_t b = 0; b < region.blocks; ++b) {
        const Channels scale(row_of(source.sample_scale, region.block + b, sample), 0, 1);
        const Channels shift(row_of(source.sample_shift, region.block + b, sample), 0, 0);
        float* at = tile.matrix.at(b, line * tile.line_step + done);
        for (const float* end = at + rows * kBlock; at != end; at += kBlock) {
          for (int64_t v = 0; v < kVectorsPerBlock; ++v) {
            store(hn::MulAdd(load(at + v * kLanes), scale[v], shift[v]), at + v * kLanes);
          }
        }
      }
      done += rows;
    }
  }
}

// What a Sink does to one block, short of storing and summing it.
template <bool kHasAddend, bool kHasGate, typename Function>
struct Epilogue {
  Function function;
  Channels scale;
  Channels shift;
  ScaledBlock addend;
  ScaledBlock gate;

  Epilogue(const Sink& sink, int64_t block, Function activation)
      : function(activation),
        scale(sink.scale, block, 1),
        shift(sink.shift, block, 0),
        addend(sink.addend, block),
        gate(sink.gate, block) {}

  Vector operator()(const float* in, int64_t offset, int64_t v) const {
    Vector value = hn::MulAdd(load(in + v * kLanes), scale[v], shift[v]);
    if constexpr (kHasAddend) value += addend.at(offset, v);
    return kHasGate ? function.chain(value, gate.at(offset, v)) : function.value(value);
  }
};

template <ChannelSums::Kind kSums, typename Result, typename Function>
HWY_NOINLINE void unstage_blocks(const Tile from, const Region region, const Sink& sink,
                                 int64_t slot, const Function function, Lookahead& lookahead) {
  using enum ChannelSums::Kind;
  const bool streams = sink.streams;
  const int64_t step = region.row_step * kBlock;
  for (int64_t b = 0; b < region.blocks; ++b) {
    const int64_t block = region.block + b;
    const Result result(sink, block, function);
    float* const y = row_of(sink.y, block, 0);
    const float* const other = row_of(sink.sums.other, block, 0);
    float* const sums = kSums != kNone ? sink.sums.at(slot, block) : nullptr;

    Channels first(nullptr, 0, 0);
    Channels second(nullptr, 0, 0);
    Channels centre(kSums == kProducts ? sink.sums.mean : nullptr, block, 0);
    if constexpr (kSums == kMoments) {
      const bool is_new = sums[ChannelSums::kCount * kBlock] == 0;
      for (int64_t v = 0; v < kVectorsPerBlock; ++v) {
        float* const kept = sums + ChannelSums::kCentre * kBlock + v * kLanes;
        if (is_new) store(result(from.matrix.at(b, 0), region.row * kBlock, v), kept);
        centre[v] = load(kept);
      }
    }

    Lookahead::Cursor ahead = lookahead.take(region.lines * region.rows);
    for (int64_t line = 0; line < region.lines; ++line) {
      int64_t offset = (region.row + line * region.line_step) * kBlock;
      const float* in = from.matrix.at(b, line * from.line_step);
      for (const float* end = in + region.rows * kBlock; in != end; in += kBlock) {
        for (int64_t v = 0; v < kVectorsPerBlock; ++v) {
          const Vector value = result(in, offset, v);
          if constexpr (kSums == kMoments) {
            const Vector distance = value - centre[v];
            first[v] += distance;
            second[v] = hn::MulAdd(distance, distance, second[v]);
          } else if constexpr (kSums == kProducts) {
            first[v] += value;
            if (other != nullptr) {
              const Vector factor = load(other + offset + v * kLanes) - centre[v];
              second[v] = hn::MulAdd(value, factor, second[v]);
            }
          }
          if (streams) {
            hn::Stream(value, Tag(), y + offset + v * kLanes);
          } else if (kSums == kNone || y != nullptr) {
            store(value, y + offset + v * kLanes);
            if (v == 0) claim_ahead(y + offset);
          }
        }
        offset += step;
        ahead.fetch();
      }
    }

    if constexpr (kSums != kNone) {
      const Vector count = splat(static_cast<float>(region.lines * region.rows));
      for (int64_t v = 0; v < kVectorsPerBlock; ++v) {
        float* const at = sums + v * kLanes;
        for (const auto& [row, value] : {std::pair{ChannelSums::kFirst, first[v]},
                                         {ChannelSums::kSecond, second[v]},
                                         {ChannelSums::kCount, count}}) {
          store(load(at + row * kBlock) + value, at + row * kBlock);
        }
      }
    }
  }
}

// Moments belong to the forward pass and so never follow a gate. Products follow no activation.
template <bool kHasAddend, typename Function>
void unstage_with(const Tile& from, const Region& region, const Sink& sink, int64_t slot,
                  Function function, Lookahead& lookahead) {
  using enum ChannelSums::Kind;
  using Forward = Epilogue<kHasAddend, false, Function>;
  using Backward = Epilogue<kHasAddend, !std::is_same_v<Function, Identity>, Function>;
  auto* loops = unstage_blocks<kNone, Forward, Function>;
  if (sink.sums.kind == kMoments) {
    loops = unstage_blocks<kMoments, Forward, Function>;
  } else if (sink.sums.kind == kProducts) {
    loops = unstage_blocks<kProducts, Backward, Function>;
  } else if (sink.gate.matrix.data != nullptr) {
    loops = unstage_blocks<kNone, Backward, Function>;
  }
  loops(from, region, sink, slot, function, lookahead);
}

}  // namespace

void stage_region(const Source& source, const Region& region, const Tile& to,
                  Lookahead& lookahead) {
  if (source.second.matrix.data != nullptr) {
    stage_blocks<true>(source, region, to, Identity(), lookahead);
  } else {
    with_activation(source.activation, [&](auto function) HWY_ATTR {
      stage_blocks<false>(source, region, to, function, lookahead);
    });
  }
  if (source.sample_scale.data != nullptr || source.sample_shift.data != nullptr) {
    apply_by_sample(source, region, to);
  }
}

void fill_region(float value, const Region& region, const Tile& to) {
  for (int64_t b = 0; b < region.blocks; ++b) {
    for (int64_t line = 0; line < region.lines; ++line) {
      float* out = to.matrix.at(b, line * to.line_step);
      for (int64_t i = 0; i < region.rows * kBlock; i += kLanes) store(splat(value), out + i);
    }
  }
}

void unstage_region(const Tile& from, const Region& region, const Sink& sink, int64_t slot,
                    Lookahead& lookahead) {
  with_activation(sink.activation, [&](auto function) HWY_ATTR {
    if (sink.addend.matrix.data != nullptr) {
      unstage_with<true>(from, region, sink, slot, function, lookahead);
    } else {
      unstage_with<false>(from, region, sink, slot, function, lookahead);
    }
  });
}

}  // namespace hone::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::kernels {
namespace {

bool is_empty(const Region& region) { return region.rows <= 0 || region.lines <= 0; }

// Lines that lie end to end on both sides are one long line.
Region joined(Region region, const Tile& tile) {
  if (region.line_step == region.rows * region.row_step && tile.line_step == region.rows) {
    region.rows *= std::exchange(region.lines, 1);
  }
  return region;
}

void list(const ConstMatrix& matrix, const Region& region, Lookahead& lookahead) {
  if (matrix.data == nullptr || is_empty(region)) return;
  lookahead.add(matrix.from(region.block, region.row), region.blocks, region.rows);
}

}  // namespace

HWY_EXPORT(stage_region);
HWY_EXPORT(fill_region);
HWY_EXPORT(unstage_region);

void stage(const Source& source, const Region& region, const Tile& to, Lookahead& lookahead) {
  if (is_empty(region)) return;
  HWY_DYNAMIC_DISPATCH(stage_region)(source, joined(region, to), to, lookahead);
}

void fill(float value, const Region& region, const Tile& to) {
  if (!is_empty(region)) HWY_DYNAMIC_DISPATCH(fill_region)(value, region, to);
}

void open_slot(const Sink& sink, int64_t slot, int64_t block, int64_t blocks) {
  if (sink.sums.kind == ChannelSums::Kind::kNone) return;
  std::fill(sink.sums.at(slot, block), sink.sums.at(slot, block + blocks), 0.0F);
}

void unstage(const Tile& from, const Region& region, const Sink& sink, int64_t slot,
             Lookahead& lookahead) {
  if (is_empty(region)) return;
  HWY_DYNAMIC_DISPATCH(unstage_region)(from, joined(region, from), sink, slot, lookahead);
}

void look_ahead(const Source& source, const Region& region, Lookahead& lookahead) {
  list(source.x.matrix, region, lookahead);
  list(source.second.matrix, region, lookahead);
}

void look_ahead(const Sink& sink, const Region& region, Lookahead& lookahead) {
  list(sink.addend.matrix, region, lookahead);
  list(sink.gate.matrix, region, lookahead);
  list(sink.sums.other, region, lookahead);
  if (!sink.streams) list(sink.y, region, lookahead);
}

}  // namespace hone::kernels
#endif
