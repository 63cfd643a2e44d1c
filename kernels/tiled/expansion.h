// A pointwise convolution that is computed for one patch at a time, just ahead of the depthwise one
// that reads it. Its result, the widest image of an inverted residual block, never leaves L2.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/simd/gemm.h"
#include "kernels/tiled/image_kernel.h"
#include "kernels/tiled/machine.h"
#include "kernels/tiled/patch.h"

namespace hone::kernels {

class Expansion {
 public:
  // For patches that span up to `rows` of the image.
  Expansion(int64_t inputs, int64_t outputs, int64_t rows, const Machine& machine, ScratchPlan& own)
      : inputs_(inputs),
        outputs_(outputs),
        panel_blocks_(
            std::clamp<int64_t>(machine.l2_floats / 2 / (rows * kBlock), 1, kMaxPanelBlocks)),
        products_(own.add(panel_blocks_, rows)) {}

  [[nodiscard]] int64_t input_blocks() const { return blocks_of(inputs_); }
  // The most that compute() takes.
  [[nodiscard]] int64_t panel_blocks() const { return panel_blocks_; }

  // Lists a panel's part of the filter.
  void plan_ahead(const Operands& operands, Range panel, Lookahead& lookahead) const {
    lookahead.add(filter(operands, panel), panel.count, inputs_);
  }

  void compute(const Operands& operands, Range rows, Range panel, float* scratch,
               Lookahead& lookahead) const {
    multiply({.a = operands.input.x.matrix.from(0, rows.first),
              .b = filter(operands, panel),
              .c = products_.in(scratch),
              .rows = rows.count,
              .columns = channels_in(panel, outputs_).count,
              .depth = inputs_},
             lookahead);
  }

  // What compute() has left, from one of the panel's blocks on, with the rest of the input's
  // Source.
  [[nodiscard]] Source source(const Operands& operands, Range panel, int64_t block,
                              float* scratch) const {
    Source source = operands.input;
    source.x.matrix = products_.in(scratch).from(block - panel.first, 0);
    if (source.x.scale != nullptr) source.x.scale += block * kBlock;
    if (source.x.shift != nullptr) source.x.shift += block * kBlock;
    return source;
  }

 private:
  [[nodiscard]] ConstMatrix filter(const Operands& operands, Range panel) const {
    return ConstMatrix{operands.expansion, inputs_ * kBlock}.from(panel.first, 0);
  }

  int64_t inputs_;
  int64_t outputs_;
  int64_t panel_blocks_;
  Area products_;
};

}  // namespace hone::kernels
