// Fetches the next tile's memory while the present tile is being computed.
//
// A tile is staged, multiplied and stored in turn, so left alone a core would wait for memory and
// then leave it idle. A kernel lists here what it needs next, and each inner loop prefetches one
// cache line of that in each iteration.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "kernels/simd/matrix.h"

namespace hone::kernels {

// Asks for the right to write a line that lies a little further on. A store to a line that another
// core has read would otherwise wait for that core to give it up.
[[gnu::always_inline]] inline void claim_ahead(const float* at) {
  constexpr uintptr_t kDistance = 24 * kBlock * sizeof(float);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): never dereferenced
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(at) + kDistance), 1);
}

class Lookahead {
 public:
  // Walks over cache lines. It may run past a buffer's end, where a prefetch is harmless.
  struct Cursor {
    uintptr_t address;
    uintptr_t step;

    static Cursor from(const float* start, int64_t floats_further = 0,
                       int64_t step_floats = kBlock) {
      return {reinterpret_cast<uintptr_t>(start) + floats_further * sizeof(float),
              step_floats * sizeof(float)};
    }

    // GCC drops a call whose only effect is a prefetch, unless it has inlined it first.
    [[gnu::always_inline]] void fetch() {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): never dereferenced
      __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);  // into L2
      address += step;
    }
  };

  // Forgets what has not been fetched yet.
  void clear() { current_ = count_ = 0; }

  // Lists the first rows of the first blocks of a matrix, unless it is null or listed already.
  void add(ConstMatrix matrix, int64_t blocks, int64_t rows) {
    const auto start = reinterpret_cast<uintptr_t>(matrix.data);
    if (start == 0 || blocks <= 0 || rows <= 0 || count_ == entries_.size()) return;
    for (size_t i = 0; i < count_; ++i) {
      if (entries_[i].start == start) return;
    }
    if (matrix.block_stride == rows * kBlock) rows *= std::exchange(blocks, 1);
    entries_[count_++] = {start, rows, blocks, matrix.block_stride, 0};
  }

  // The cursor for a loop of `lines` iterations.
  Cursor take(int64_t lines) {
    if (current_ == count_) return {reinterpret_cast<uintptr_t>(this), 0};
    Entry& entry = entries_[current_];
    const Cursor cursor{entry.start + static_cast<uintptr_t>(entry.taken) * kLine, kLine};
    entry.taken += lines;
    if (entry.taken >= entry.lines) {
      entry.taken = 0;
      entry.start += static_cast<uintptr_t>(entry.run_stride) * sizeof(float);
      if (--entry.runs == 0) ++current_;
    }
    return cursor;
  }

 private:
  static constexpr uintptr_t kLine = kBlock * sizeof(float);

  struct Entry {
    uintptr_t start;
    int64_t lines;
    int64_t runs;
    int64_t run_stride;
    int64_t taken;
  };

  std::array<Entry, 8> entries_{};
  size_t current_ = 0;
  size_t count_ = 0;
};

}  // namespace hone::kernels
