// How kernels read and write images, and with that, all of fusion.
//
// A kernel copies a tile of its input into scratch memory, computes a tile of its output there, and
// copies that out. A Source says what happens to values on the way in, and a Sink on the way out.
// Batch norm, activations, residual additions and their gradients all ride on these two copies, so
// none of them passes over memory by itself, and none is written twice.
#pragma once

#include <cstdint>
#include <optional>

#include "kernels/elementwise.h"
#include "kernels/simd/finish.h"
#include "kernels/simd/lookahead.h"
#include "kernels/simd/matrix.h"

namespace hone::kernels {

// The functions that a Source or Sink can apply.
constexpr bool is_stageable(UnaryFunction function) {
  return function == UnaryFunction::kClip || function == UnaryFunction::kHardSwish ||
         function == UnaryFunction::kSilu;
}

// matrix * scale + shift, by channel. Here and below, a null pointer leaves its part out.
struct ScaledMatrix {
  ConstMatrix matrix = {};
  const float* scale = nullptr;
  const float* shift = nullptr;
};

// activation(x + second) * sample_scale + sample_shift
struct Source {
  ScaledMatrix x = {};
  ScaledMatrix second = {};  // has no shift, and excludes an activation
  std::optional<Unary> activation = {};
  ConstMatrix sample_scale = {};  // one row for each sample
  ConstMatrix sample_shift = {};
  int64_t sample_rows = 1;

  // Whether staging would only copy x.
  [[nodiscard]] bool is_plain() const {
    return x.scale == nullptr && x.shift == nullptr && second.matrix.data == nullptr &&
           !activation && sample_scale.data == nullptr && sample_shift.data == nullptr;
  }
};

// Sums by channel of what a Sink stores. Each task adds into a slot of its own, and the slots are
// merged in order (batch_norm.h), so the result does not depend on which thread ran what.
struct ChannelSums {
  enum class Kind {
    kNone,
    kMoments,   // of d and d * d, where d is the value less the first one that the slot saw
    kProducts,  // of the value, and of the value times (other - mean) where there is an other
  };
  // A slot holds these rows for each block.
  enum Row { kFirst, kSecond, kCentre, kCount, kRows };

  Kind kind = Kind::kNone;
  ConstMatrix other = {};
  const float* mean = nullptr;
  float* slots = nullptr;
  int64_t blocks = 0;

  [[nodiscard]] float* at(int64_t slot, int64_t block) const {
    return slots + (slot * blocks + block) * kRows * kBlock;
  }
};

// y = activation(value * scale + shift + addend), or, where there is a gate, that sum times the
// activation's slope at the gate. With no y, only the sums are kept.
struct Sink {
  Matrix y = {};
  const float* scale = nullptr;
  const float* shift = nullptr;
  ScaledMatrix addend = {};
  std::optional<Unary> activation = {};
  ScaledMatrix gate = {};
  ChannelSums sums = {};
  // Whether y bypasses the caches. The thread pool's atomic operations order such stores too.
  bool streams = false;

  // If it is no more than that, a kernel may write y itself.
  [[nodiscard]] std::optional<Finish> as_finish() const {
    if (addend.matrix.data != nullptr || gate.matrix.data != nullptr || streams ||
        sums.kind != ChannelSums::Kind::kNone) {
      return std::nullopt;
    }
    return Finish::of(scale, shift, activation);
  }
};

// In each of some blocks, some lines of evenly spaced rows.
struct Region {
  int64_t block = 0;
  int64_t blocks = 1;
  int64_t row = 0;
  int64_t rows = 0;  // of one line
  int64_t row_step = 1;
  int64_t lines = 1;
  int64_t line_step = 0;  // rows from the start of one line to the next
};

// A region in scratch memory. The rows of a line are adjacent.
struct Tile {
  Matrix matrix;
  int64_t line_step = 0;
};

void stage(const Source& source, const Region& region, const Tile& to, Lookahead& lookahead);

// Sets the tile's part of `region`'s size to one value.
void fill(float value, const Region& region, const Tile& to);

// Empties a slot for some blocks. A task does so before it first stores them.
void open_slot(const Sink& sink, int64_t slot, int64_t block, int64_t blocks);

void unstage(const Tile& from, const Region& region, const Sink& sink, int64_t slot,
             Lookahead& lookahead);

// Lists the memory that staging or unstaging a region of one line will touch.
void look_ahead(const Source& source, const Region& region, Lookahead& lookahead);
void look_ahead(const Sink& sink, const Region& region, Lookahead& lookahead);

}  // namespace hone::kernels
