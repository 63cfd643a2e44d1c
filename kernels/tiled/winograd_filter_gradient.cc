// The filter's gradient by Winograd's algorithm: at each point, the transformed input,
// transposed, times the transformed dy. Each piece is transformed back at once, so that the
// gradient never exists at the points as a whole.

#include <algorithm>

#include "kernels/simd/gemm.h"
#include "kernels/tiled/algorithms.h"
#include "kernels/tiled/grid.h"
#include "kernels/tiled/partial_sums.h"
#include "kernels/tiled/winograd_tiles.h"

namespace hone::kernels {
namespace {

constexpr int64_t kPieceBlocks = 2;  // of inputs

class WinogradFilterGradient final : public ImageKernel {
 public:
  WinogradFilterGradient(const ConvShape& shape, const Machine& machine)
      : tiles_(shape, Direction::kForward, own),
        inputs_(shape.input_channels),
        outputs_(shape.output_channels) {
    const int64_t most_tiles =
        std::max<int64_t>(machine.l2_floats / 2 / (kWinogradPoints * kMaxPanelBlocks * kBlock), 32);
    const auto rows = static_cast<double>(inputs_);
    const auto taps = static_cast<double>(tiles_.taps());
    grid_ = Grid({.rows = tiles_.count(),
                  .blocks = blocks_of(outputs_),
                  .cell_cost = kTileTransformCost +
                               rows * (kWinogradPoints +
                                       kFilterTransformCost / static_cast<double>(most_tiles)),
                  .row_cost = static_cast<double>(blocks_of(inputs_)) * kTileTransformCost,
                  .block_cost = rows * (kFilterTransformCost + 2 * taps * kFetchCost)},
                 machine);
    tile_step_ = even_size(grid_.most_rows(), most_tiles);
    panel_blocks_ = std::min(kMaxPanelBlocks, grid_.most_blocks());
    input_ = PointsArea(blocks_of(inputs_), tile_step_, own);
    dy_ = PointsArea(panel_blocks_, tile_step_, own);
    products_ = PointsArea(panel_blocks_, kPieceBlocks * kBlock, own);
    partial_sums_ =
        PartialSums(blocks_of(outputs_), tiles_.taps() * inputs_, grid_.slices(), shared);

    name = "winograd dw";
    flops = 2.0 * kWinogradPoints * rows * static_cast<double>(tiles_.count() * outputs_);
    cost = grid_.cost();
  }

  void run(const Operands& operands, ThreadPool& pool) const override {
    pool.run(grid_.tasks(), [&](int64_t index, int thread) {
      Job job = {operands, grid_.task(index), {operands.scratch.own(thread)}};
      const Range tiles = job.task.rows;
      for (int64_t tile = tiles.first; tile < tiles.end(); tile += tile_step_) {
        add_tiles(job, tiles.from(tile, tile_step_));
      }
    });
    partial_sums_.merge(operands, pool);
  }

 private:
  struct Job {
    const Operands& operands;
    Task task;
    WinogradTiles::Hands hands;
  };

  void add_tiles(Job& job, Range tiles) const {
    const Range inputs = {0, blocks_of(inputs_)};
    const Range outputs = job.task.blocks;
    tiles_.transform_input(job.operands.other, tiles, inputs, input_.in(job.hands.scratch),
                           job.hands);
    const int64_t panel_step = even_size(outputs.count, panel_blocks_);
    for (int64_t block = outputs.first; block < outputs.end(); block += panel_step) {
      const Range panel = outputs.from(block, panel_step);
      tiles_.transform_output_gradient(job.operands.input, tiles, panel, dy_.in(job.hands.scratch),
                                       job.hands);
      plan_ahead(job, tiles, panel);
      for (int64_t done = 0; done < inputs.count; done += kPieceBlocks) {
        add_piece(job, tiles, inputs.from(done, kPieceBlocks), panel);
      }
    }
  }

  // Lists what is transformed next: another panel of dy, or the next tiles.
  void plan_ahead(Job& job, Range tiles, Range panel) const {
    Lookahead& lookahead = job.hands.lookahead;
    lookahead.clear();
    Range next_panel = job.task.blocks.from(panel.end(), panel.count);
    if (next_panel.count == 0) {
      next_panel = job.task.blocks.from(job.task.blocks.first, panel_blocks_);
      tiles = job.task.rows.from(tiles.end(), tiles.count);
      look_ahead(job.operands.other, region_of({0, blocks_of(inputs_)}, tiles_.input_rows(tiles)),
                 lookahead);
    }
    look_ahead(job.operands.input, region_of(next_panel, tiles_.output_rows(tiles)), lookahead);
  }

  void add_piece(Job& job, Range tiles, Range piece, Range panel) const {
    const Points input = input_.in(job.hands.scratch).from(piece.first, 0);
    const Points dy = dy_.in(job.hands.scratch);
    const Points products = products_.in(job.hands.scratch);
    const Range rows = channels_in(piece, inputs_);
    const Matrix gradient =
        partial_sums_.of(job.task.slice, job.operands).from(panel.first, rows.first);
    Lookahead lookahead;  // for the factors; it takes turns with the one for the images
    for (int64_t point = 0; point < kWinogradPoints; ++point) {
      lookahead.clear();
      lookahead.add(input.at((point + 1) % kWinogradPoints), piece.count, tiles.count);
      // The piece's part of the gradient is a run for each tap and block.
      if (point / tiles_.taps() < panel.count) {
        lookahead.add(gradient.from(point / tiles_.taps(), point % tiles_.taps() * inputs_), 1,
                      rows.count);
      }
      multiply_transposed({.a = input.at(point),
                           .b = dy.at(point),
                           .c = products.at(point),
                           .rows = rows.count,
                           .columns = channels_in(panel, outputs_).count,
                           .depth = tiles.count},
                          point % 2 != 0 ? job.hands.lookahead : lookahead);
    }
    const WinogradTransform back = tiles.first == job.task.rows.first
                                       ? WinogradTransform::kFilterGradient
                                       : WinogradTransform::kAddFilterGradient;
    for (int64_t block = 0; block < panel.count; ++block) {
      transform(back, tiles_.filter_side(), products.squares(block),
                tiles_.filter_squares(gradient.at(block, 0), inputs_), rows.count, lookahead);
    }
  }

  WinogradTiles tiles_;
  int64_t inputs_;
  int64_t outputs_;
  Grid grid_;
  int64_t tile_step_;
  int64_t panel_blocks_;
  PointsArea input_;
  PointsArea dy_;
  PointsArea products_;
  PartialSums partial_sums_;
};

}  // namespace

ImageKernelPointer make_winograd_filter_gradient(const ConvShape& shape, const Machine& machine) {
  return std::make_unique<WinogradFilterGradient>(shape, machine);
}

}  // namespace hone::kernels
