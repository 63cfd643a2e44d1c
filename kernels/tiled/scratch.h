// A kernel's temporary memory: a part that its threads share, and a part for each of them.
#pragma once

#include <cstdint>
#include <utility>

#include "kernels/simd/matrix.h"

namespace hone::kernels {

// A place in one of the parts.
struct Area {
  int64_t offset = 0;
  int64_t block_stride = 0;

  [[nodiscard]] Matrix in(float* part) const { return {part + offset, block_stride}; }
};

// Lays out one part, when the kernel is made.
class ScratchPlan {
 public:
  Area add(int64_t blocks, int64_t rows) {
    const int64_t stride = scratch_stride(rows);
    return {std::exchange(floats_, floats_ + blocks * stride), stride};
  }
  Area add_floats(int64_t floats) { return add(1, blocks_of(floats)); }

  [[nodiscard]] int64_t floats() const { return floats_; }

 private:
  int64_t floats_ = 0;
};

struct Scratch {
  float* shared = nullptr;
  float* own_parts = nullptr;
  int64_t own_stride = 0;

  [[nodiscard]] float* own(int thread) const { return own_parts + thread * own_stride; }
};

}  // namespace hone::kernels
