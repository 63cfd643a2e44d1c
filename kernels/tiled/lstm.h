// An LSTM over a whole sequence. Each task takes some samples through all steps, so threads meet
// once for the sequence and not for each step, and a task's states never leave its core's cache.
#pragma once

#include <cstdint>

#include "kernels/simd/lookahead.h"
#include "kernels/thread_pool.h"
#include "kernels/tiled/machine.h"
#include "kernels/tiled/range.h"
#include "kernels/tiled/scratch.h"

namespace hone::kernels {

struct LstmShape {
  int64_t steps;
  int64_t samples;
  int64_t features;
  bool backwards;
  int64_t groups;
};

// The operands are those of the Lstm and LstmGrad primitives, as blocked images and filters.
class LstmKernel {
 public:
  struct Forward {
    const float* projected;
    const float* filter;
    const float* first_hidden;
    const float* first_cell;
    float* hidden;
    float* gates;
    float* cells;
    float* starts;
  };
  struct Backward {
    const float* dy;
    const float* transposed_filter;
    const float* gates;
    const float* cells;
    const float* first_cell;
    float* dsums;
    float* dhidden;
    float* dcell;
  };

  // The gates have to be whole blocks. And with few samples, a filter beyond the cache is better
  // shared out among the threads.
  static bool suits(int64_t samples, int64_t features, const Machine& machine);

  LstmKernel(const LstmShape& shape, const Machine& machine);

  void run(const Forward& operands, const Scratch& scratch, ThreadPool& pool) const;
  void run(const Backward& operands, const Scratch& scratch, ThreadPool& pool) const;
  [[nodiscard]] int64_t own_floats() const { return own_.floats(); }
  [[nodiscard]] double flops() const;

 private:
  // Lists a share of what some later steps will touch of a sequence, which has `blocks`.
  void plan_ahead(const float* sequence, int64_t blocks, Range samples, int64_t done,
                  bool in_reverse, Lookahead& lookahead) const;
  [[nodiscard]] Range samples_of(int64_t task) const {
    return Range{task / parts_ * group_, group_}.part(task % parts_, parts_);
  }
  // Some samples' rows of one state, and of a sequence at its i-th step.
  template <typename Float>
  BlockedMatrix<Float> state(Float* data, Range samples) const {
    return {data + samples.first * kBlock, shape_.samples * kBlock};
  }
  template <typename Float>
  BlockedMatrix<Float> at_step(Float* data, Range samples, int64_t i) const {
    const int64_t time = shape_.backwards ? shape_.steps - 1 - i : i;
    const int64_t row =
        (samples.first / group_ * shape_.steps + time) * group_ + samples.first % group_;
    return {data + row * kBlock, shape_.steps * shape_.samples * kBlock};
  }

  LstmShape shape_;
  int64_t blocks_;  // of one gate
  int64_t group_;   // its samples
  int64_t parts_;   // the tasks of a group
  ScratchPlan own_;
  Area product_;
};

}  // namespace hone::kernels
