// Products of matrices that both change from call to call, as in attention.
//
// Unblocked operands are packed. The scores, by far the largest, stay blocked from the product that
// writes them to those that read them.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "kernels/simd/lookahead.h"
#include "kernels/simd/planes.h"
#include "kernels/thread_pool.h"
#include "kernels/tiled/grid.h"
#include "kernels/tiled/scratch.h"

namespace hone::kernels {

// out = a b. The strides of an operand that lacks a loop are not used. Along a blocked axis
// the stride is from block to block, and along the matrix's other axis it is 16.
struct MatMulLoops {
  enum class Blocks { kNone, kOfDepth, kOfRows };

  std::vector<Loop> batch;
  Loop rows;
  Loop columns;
  Loop depth;
  Blocks a_blocks = Blocks::kNone;
  bool b_blocks = false;  // these two along the columns
  bool out_blocks = false;
};

class BatchedMatMul {
 public:
  BatchedMatMul(MatMulLoops loops, const Machine& machine);

  void run(float* out, const float* a, const float* b, const Scratch& scratch,
           ThreadPool& pool) const;
  [[nodiscard]] int64_t own_floats() const { return own_.floats(); }

 private:
  [[nodiscard]] int64_t row_units() const { return blocks_of(loops_.rows.extent); }
  void plan_ahead(const Plane& next, Lookahead& lookahead) const;
  void multiply_part(const Plane& matrices, Range rows, Range blocks, float* scratch,
                     Lookahead& lookahead) const;

  MatMulLoops loops_;
  Grid grid_;  // its rows are those of all matrices, in units of 16
  ScratchPlan own_;
  Area a_;
  Area b_;
  Area c_;
};

}  // namespace hone::kernels
