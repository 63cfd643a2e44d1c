// A filter's gradient, which each slice of the rows sums on its own. The first slice writes the
// gradient itself, and the others' are added to it in order.
#pragma once

#include <cstdint>

#include "kernels/tiled/image_kernel.h"

namespace hone::kernels {

class PartialSums {
 public:
  PartialSums() = default;
  PartialSums(int64_t blocks, int64_t rows, int64_t slices, ScratchPlan& shared);

  [[nodiscard]] Matrix of(int64_t slice, const Operands& operands) const;
  void merge(const Operands& operands, ThreadPool& pool) const;

 private:
  int64_t block_stride_ = 0;
  int64_t floats_ = 0;
  int64_t slices_ = 1;
  Area others_;  // a block for each slice
};

}  // namespace hone::kernels
