// Loops over tensors of any layouts, as few and as long as the layouts allow.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace hone::kernels {

// Where one operand's elements lie along one axis.
struct Placement {
  int64_t stride = 0;    // 0 repeats an input, or sums into an output
  bool blocked = false;  // then the stride is from block to block, and the step is 1
  int64_t start = 0;
  int64_t step = 1;

  [[nodiscard]] int64_t offset(int64_t index) const;
};

struct Axis {
  int64_t extent;
  std::vector<Placement> operands = {};
};

struct LoopNest {
  struct Level {
    int64_t extent;
    std::vector<int64_t> strides;  // by operand
  };

  std::vector<int64_t> offsets;
  std::vector<Level> levels;  // at least two, from the outermost
};

// Nests that together cover each index once. A blocked axis that does not end at a block's edge
// takes several. They follow the memory of the first operand that has all axes.
std::vector<LoopNest> loop_nests(std::span<const Axis> axes, size_t operands);

}  // namespace hone::kernels
