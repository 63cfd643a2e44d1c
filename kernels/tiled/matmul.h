// Products of unblocked matrices that both change from call to call, as in attention.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "kernels/simd/planes.h"
#include "kernels/thread_pool.h"
#include "kernels/tiled/grid.h"
#include "kernels/tiled/scratch.h"

namespace hone::kernels {

// out = a b. The strides of an operand that lacks a loop are not used.
struct MatMulLoops {
  std::vector<Loop> batch;
  Loop rows;
  Loop columns;
  Loop depth;
};

class BatchedMatMul {
 public:
  BatchedMatMul(MatMulLoops loops, const Machine& machine);

  void run(float* out, const float* a, const float* b, const Scratch& scratch,
           ThreadPool& pool) const;
  [[nodiscard]] int64_t own_floats() const { return own_.floats(); }

 private:
  void multiply_part(Plane matrices, Range rows, Range blocks, float* scratch) const;

  MatMulLoops loops_;
  Grid grid_;  // its rows are those of all matrices
  ScratchPlan own_;
  Area a_;
  Area b_;
  Area c_;
};

}  // namespace hone::kernels
