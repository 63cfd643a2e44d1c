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
  // For patches of up to `pixels`.
  Expansion(int64_t inputs, int64_t outputs, int64_t pixels, const Machine& machine)
      : inputs_(inputs),
        outputs_(outputs),
        panel_blocks_(std::clamp<int64_t>(
            std::min(machine.l2_floats / 2 / pixels, machine.l1_floats * 2 / 3 / inputs) / kBlock,
            1, kMaxPanelBlocks)) {}

  [[nodiscard]] int64_t input_blocks() const { return blocks_of(inputs_); }
  // The most that compute() takes.
  [[nodiscard]] int64_t panel_blocks() const { return panel_blocks_; }

  // Lists a panel's part of the filter.
  void plan_ahead(const Operands& operands, Range panel, Lookahead& lookahead) const {
    lookahead.add(filter(operands, panel), panel.count, inputs_);
  }

  // Does what stage() would, had the result been stored.
  void compute(const Operands& operands, const Region& region, const Tile& to,
               Lookahead& lookahead) const {
    const Range panel = {region.block, region.blocks};
    const Range columns = channels_in(panel, outputs_);
    Source rest = operands.input;
    const std::optional<Finish> finish = Finish::of(rest.x.scale, rest.x.shift, rest.activation);
    if (rest.x.scale != nullptr) rest.x.scale += columns.first;
    if (rest.x.shift != nullptr) rest.x.shift += columns.first;
    for (int64_t line = 0; line < region.lines; ++line) {
      const Matrix result = to.matrix.from(0, line * to.line_step);
      multiply({.a = operands.input.x.matrix.from(0, region.row + line * region.line_step),
                .b = filter(operands, panel),
                .c = result,
                .rows = region.rows,
                .columns = columns.count,
                .depth = inputs_,
                .finish = finish.value_or(Finish{}).from(columns.first)},
               lookahead);
      if (finish) continue;
      rest.x.matrix = result;
      stage(rest, {.blocks = region.blocks, .rows = region.rows}, {result}, lookahead);
    }
  }

 private:
  [[nodiscard]] ConstMatrix filter(const Operands& operands, Range panel) const {
    return ConstMatrix{operands.expansion, inputs_ * kBlock}.from(panel.first, 0);
  }

  int64_t inputs_;
  int64_t outputs_;
  int64_t panel_blocks_;
};

}  // namespace hone::kernels
