// Loops over up to three tensors of any layouts, as few and as long as the layouts allow. The two
// innermost are left to a kernel of simd/planes.h.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "kernels/simd/planes.h"
#include "kernels/thread_pool.h"

namespace hone::kernels {

// Where one operand's elements lie along one axis.
struct Placement {
  int64_t stride = 0;    // 0 repeats an input, or sums into the output
  bool blocked = false;  // then the stride is from block to block, and the step is 1
  int64_t start = 0;
  int64_t step = 1;

  [[nodiscard]] int64_t offset(int64_t index) const;
};

struct Axis {
  int64_t extent;
  std::array<Placement, kOperands> operands;
};

class LoopNests {
 public:
  using Body = std::function<void(const Plane&)>;

  LoopNests(std::span<const Axis> axes, int threads);

  // Calls `body` for planes that together cover each index once. No two threads share an output.
  void run(float* out, const float* a, const float* b, ThreadPool& pool, const Body& body) const;

 private:
  // A blocked axis that does not end at a block's edge takes several.
  struct Nest {
    std::array<int64_t, kOperands> offsets = {};
    std::vector<Loop> loops;  // from the outermost
  };

  static std::vector<Nest> pieces_of(const Axis& axis);
  static std::vector<Nest> nests_of(std::span<const Axis> axes);

  std::vector<std::vector<Nest>> tasks_;
};

}  // namespace hone::kernels
