// Elementwise work, copies and sums over one set of axes, on tensors of any layouts.
//
// Each step is a kernel of simd/planes.h. Several steps take turns on a tile at a time, so what
// they pass to one another never leaves L1, and no loop has to be compiled for their combination.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "kernels/simd/planes.h"
#include "kernels/thread_pool.h"
#include "kernels/tiled/loop_nest.h"
#include "kernels/tiled/machine.h"
#include "kernels/tiled/range.h"
#include "kernels/tiled/scratch.h"

namespace hone::kernels {

struct Formula {
  static constexpr size_t kMostOperands = 96;
  static constexpr int kNoSlot = -1;
  // A slot from here on is a temporary, which one step writes. Below, it is an operand in memory.
  static constexpr int kFirstTemporary = kMostOperands;

  struct Step {
    // `b_start` is where the whole of b starts, if it is in memory.
    std::function<void(const Plane& plane, const float* b_start)> body;
    std::array<int, kOperands> slots;
    bool wants_adjacent = true;  // it is slow along a strided loop, which a copy is not
  };

  static Step copy_step(int to, int from);

  std::vector<Axis> axes;
  // By operand: its size if it starts as zeros, as a sum does, and else 0.
  std::vector<int64_t> zeroed_floats = {};
  std::vector<Step> steps = {};
};

class FormulaKernel {
 public:
  FormulaKernel(Formula formula, const Machine& machine);

  // `address(i)` is operand i. It touches only what the axes name, at any alignment.
  template <typename Address>
  void run(const Address& address, const Scratch& scratch, ThreadPool& pool) const {
    Addresses starts;  // NOLINT(*-member-init): most of it is never used
    for (size_t i = 0; i < zeroed_floats_.size(); ++i) starts[i] = address(i);
    run_at(starts, scratch, pool);
  }
  [[nodiscard]] int64_t shared_floats() const { return shared_.floats(); }
  [[nodiscard]] int64_t own_floats() const { return temporaries_ * tile_stride(); }

 private:
  using Addresses = std::array<float*, Formula::kMostOperands>;

  // A sum along the axis that the tasks share. Each has a copy, and these are added up in order.
  struct SharedSum {
    size_t operand;
    Area copies;  // a block for each task
  };

  struct Job {
    const Addresses& starts;
    const LoopNest& nest;
    float* tiles;
    Addresses& plane;  // where the present one starts
  };

  [[nodiscard]] int64_t tile_stride() const { return scratch_stride(tile_floats_ / kBlock); }

  void cut_into_tasks(const std::vector<Axis>& axes, int threads);
  void stage_strided_operands();
  void reuse_temporaries();

  void run_at(const Addresses& starts, const Scratch& scratch, ThreadPool& pool) const;
  void visit(const Job& job, size_t depth) const;
  void compute_tile(const Job& job, Range lines, Range columns) const;

  std::vector<int64_t> zeroed_floats_;
  std::vector<Formula::Step> steps_;
  std::vector<std::vector<LoopNest>> tasks_;
  std::vector<SharedSum> shared_sums_;
  ScratchPlan shared_;
  bool transposes_ = false;
  int64_t temporaries_ = 0;
  int64_t tile_floats_ = 0;
};

}  // namespace hone::kernels
