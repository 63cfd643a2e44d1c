// Convolution by Winograd's algorithm: 36 matrix products of transformed tiles and a transformed
// filter. The data's gradient is the same with the filter flipped and transposed.
//
// The smaller of the two factors is transformed once, for all threads. The larger is transformed a
// piece at a time, just ahead of its use, and never leaves the core's cache.

#include <algorithm>

#include "kernels/simd/gemm.h"
#include "kernels/tiled/algorithms.h"
#include "kernels/tiled/grid.h"
#include "kernels/tiled/winograd_tiles.h"

namespace hone::kernels {
namespace {

constexpr int64_t kTileUnit = 6;  // the rows of the widest register tile

// Whether so many blocks of tiles are better transformed once than by each task. A very few take
// longer to get from another core. So do those that no longer fit a core's cache, where sharing
// would only halve the work.
bool is_worth_sharing(int64_t blocks, const Machine& machine) {
  constexpr int64_t kFew = 48;
  return blocks > kFew &&
         (machine.threads != 2 || blocks * kWinogradPoints * kBlock <= 2 * machine.l2_floats);
}

class Winograd final : public ImageKernel {
 public:
  Winograd(const ConvShape& shape, Direction direction, const Machine& machine)
      : tiles_(shape, direction, own),
        is_backward_(direction == Direction::kBackward),
        inputs_(is_backward_ ? shape.output_channels : shape.input_channels),
        outputs_(is_backward_ ? shape.input_channels : shape.output_channels),
        shares_filter_(tiles_.count() > outputs_),
        shares_input_(!shares_filter_ &&
                      is_worth_sharing(tiles_.count() * blocks_of(inputs_), machine)) {
    const auto taps = static_cast<double>(tiles_.taps());
    const double filter_cost = kFilterTransformCost + (is_backward_ ? taps * kTransposeCost : 0);
    const auto depth = static_cast<double>(inputs_);
    const auto depth_blocks = static_cast<double>(blocks_of(inputs_));
    const double fetch_cost = kWinogradPoints * kFetchCost / 2;  // it overlaps the products
    grid_ = Grid({.rows = tiles_.count(),
                  .blocks = blocks_of(outputs_),
                  .cell_cost = kWinogradPoints * depth + kTileTransformCost,
                  .row_cost = depth_blocks * (shares_input_ ? fetch_cost : kTileTransformCost),
                  .block_cost = depth * (shares_filter_ ? fetch_cost : filter_cost)},
                 machine);

    const int64_t room = machine.l2_floats / kWinogradPoints;  // for one point
    if (shares_filter_) {
      first_grid_ = Grid({.rows = blocks_of(outputs_),
                          .blocks = blocks_of(inputs_),
                          .cell_cost = kBlock * filter_cost},
                         machine);
      panel_blocks_ = std::min(kMaxPanelBlocks, grid_.most_blocks());
      depth_step_ = blocks_of(inputs_);
      tile_step_ = std::max(room / 2 / ((depth_step_ + panel_blocks_) * kBlock), 8 * kTileUnit);
    } else {
      first_grid_ = Grid({.rows = tiles_.count(),
                          .blocks = blocks_of(inputs_),
                          .cell_cost = kTileTransformCost,
                          .block_cost = kTileTransformCost},
                         machine);
      panel_blocks_ = std::min<int64_t>(2, grid_.most_blocks());
      depth_step_ =
          even_size(blocks_of(inputs_), std::max<int64_t>(room / 3 / (2 * kBlock * kBlock), 2));
      tile_step_ = std::max(room / 2 / (2 * kBlock), 24 * kTileUnit);
    }
    tile_step_ = even_size(grid_.most_rows(), tile_step_, kTileUnit);

    input_ = shares_input_ ? PointsArea(blocks_of(inputs_), tiles_.count(), shared)
                           : PointsArea(blocks_of(inputs_), tile_step_, own);
    filter_ = shares_filter_ ? PointsArea(blocks_of(outputs_), inputs_, shared)
                             : PointsArea(panel_blocks_, depth_step_ * kBlock, own);
    products_ = PointsArea(panel_blocks_, tile_step_, own);
    flipped_ = own.add(1, tiles_.taps() * kBlock);

    name = is_backward_ ? "winograd dx" : "winograd";
    flops = 2.0 * kWinogradPoints * depth * static_cast<double>(tiles_.count() * outputs_);
    cost = (shares_filter_ || shares_input_ ? first_grid_.cost() : 0) + grid_.cost();
    slots = grid_.slices();
  }

  void run(const Operands& operands, ThreadPool& pool) const override {
    pool.run(shares_filter_ || shares_input_ ? first_grid_.tasks() : 0,
             [&](int64_t index, int thread) {
               Job job = {operands, first_grid_.task(index), {operands.scratch.own(thread)}};
               transform_shared_factor(job);
             });
    pool.run(grid_.tasks(), [&](int64_t index, int thread) {
      Job job = {operands, grid_.task(index), {operands.scratch.own(thread)}};
      const auto [slice, tiles, blocks] = job.task;
      open_slot(operands.sink, slice, blocks.first, blocks.count);
      for (int64_t tile = tiles.first; tile < tiles.end(); tile += tile_step_) {
        compute_tiles(job, tiles.from(tile, tile_step_));
      }
    });
  }

 private:
  struct Job {
    const Operands& operands;
    Task task;
    WinogradTiles::Hands hands;
  };

  void transform_shared_factor(Job& job) const {
    const auto [slice, rows, blocks] = job.task;
    float* const scratch = job.operands.scratch.shared;
    if (shares_filter_) {
      transform_filter(job, blocks, rows,
                       filter_.in(scratch).from(rows.first, blocks.first * kBlock));
    } else {
      tiles_.transform_input(job.operands.input, rows, blocks,
                             input_.in(scratch).from(blocks.first, rows.first), job.hands);
    }
  }

  // `depth` and `panel` are blocks of the inputs and of the outputs.
  void transform_filter(Job& job, Range depth, Range panel, const Points& to) const {
    const Range rows = channels_in(depth, inputs_);
    for (int64_t block = 0; block < panel.count; ++block) {
      if (!is_backward_) {
        const ConstMatrix stored = {job.operands.filter, tiles_.taps() * inputs_ * kBlock};
        transform(WinogradTransform::kFilter, tiles_.filter_side(),
                  tiles_.filter_squares(stored.at(panel.first + block, rows.first), inputs_),
                  to.squares(block), rows.count, job.hands.lookahead);
        continue;
      }
      const ConstMatrix stored = {job.operands.filter, tiles_.taps() * outputs_ * kBlock};
      const Matrix flipped = flipped_.in(job.hands.scratch);
      const Range columns = channels_in({panel.first + block, 1}, outputs_);
      for (int64_t done = 0; done < rows.count; done += kBlock) {
        const int64_t count = std::min(kBlock, rows.count - done);
        for (int64_t tap = 0; tap < tiles_.taps(); ++tap) {
          transpose(stored.from(depth.first + done / kBlock, tap * outputs_ + columns.first),
                    flipped.from(0, (tiles_.taps() - 1 - tap) * kBlock), columns.count, count);
        }
        transform(WinogradTransform::kFilter, tiles_.filter_side(),
                  tiles_.filter_squares(flipped.data, kBlock), to.from(0, done).squares(block),
                  count, job.hands.lookahead);
      }
    }
  }

  void compute_tiles(Job& job, Range tiles) const {
    const Operands& operands = job.operands;
    const Range all_depth = {0, blocks_of(inputs_)};
    const Points input = shares_input_ ? input_.in(operands.scratch.shared).from(0, tiles.first)
                                       : input_.in(job.hands.scratch);
    if (!shares_input_) tiles_.transform_input(operands.input, tiles, all_depth, input, job.hands);

    const Range blocks = job.task.blocks;
    const int64_t panel_step = even_size(blocks.count, panel_blocks_);
    for (int64_t block = blocks.first; block < blocks.end(); block += panel_step) {
      const Range panel = blocks.from(block, panel_step);
      if (shares_filter_) plan_ahead(job, tiles, panel);
      for (int64_t done = 0; done < all_depth.count; done += depth_step_) {
        add_products(job, input.from(done, 0), tiles, all_depth.from(done, depth_step_), panel);
      }
      tiles_.store_output(products_.in(job.hands.scratch), tiles, panel, operands.sink,
                          job.task.slice, job.hands);
    }
  }

  // Lists the panel's outputs, and its share of the next tiles' inputs.
  void plan_ahead(Job& job, Range tiles, Range panel) const {
    const Range blocks = job.task.blocks;
    const Range share =
        Range{panel.first - blocks.first, panel.count}.scaled(blocks.count, blocks_of(inputs_));
    const Range next = job.task.rows.from(tiles.end(), tiles.count);
    Lookahead& lookahead = job.hands.lookahead;
    lookahead.clear();
    look_ahead(job.operands.sink, region_of(panel, tiles_.output_rows(tiles)), lookahead);
    look_ahead(job.operands.input, region_of(share, tiles_.input_rows(next)), lookahead);
  }

  // Backward, transposing looks ahead by itself.
  void plan_next_piece(Job& job, Range depth, Range panel) const {
    job.hands.lookahead.clear();
    if (depth.end() == blocks_of(inputs_)) {
      depth = {};
      panel = job.task.blocks.from(panel.end(), panel.count);
    }
    if (is_backward_ || panel.count == 0) return;
    const Range rows = channels_in({depth.end(), depth_step_}, inputs_);
    const ConstMatrix taps = {job.operands.filter, inputs_ * kBlock};
    job.hands.lookahead.add(taps.from(panel.first * tiles_.taps(), rows.first),
                            panel.count * tiles_.taps(), rows.count);
  }

  void add_products(Job& job, const Points& input, Range tiles, Range depth, Range panel) const {
    const Points filter = shares_filter_
                              ? filter_.in(job.operands.scratch.shared).from(panel.first, 0)
                              : filter_.in(job.hands.scratch);
    if (!shares_filter_) {
      transform_filter(job, depth, panel, filter);
      plan_next_piece(job, depth, panel);
    }
    // A shared filter is one run of memory, which the hardware fetches ahead. Shared tiles are not,
    // and their fetching takes turns with that of the filter's next piece.
    Lookahead next_input;
    for (int64_t point = 0; point < kWinogradPoints; ++point) {
      next_input.clear();
      next_input.add(input.at((point + 1) % kWinogradPoints), depth.count, tiles.count);
      Lookahead& lookahead = shares_filter_ || point % 2 != 0 ? job.hands.lookahead : next_input;
      multiply({.a = input.at(point),
                .b = filter.at(point),
                .c = products_.in(job.hands.scratch).at(point),
                .rows = tiles.count,
                .columns = channels_in(panel, outputs_).count,
                .depth = channels_in(depth, inputs_).count,
                .accumulate = depth.first > 0},
               lookahead);
    }
  }

  WinogradTiles tiles_;
  bool is_backward_;
  int64_t inputs_;  // channels of the walk, so dy's in the backward direction
  int64_t outputs_;
  bool shares_filter_;
  bool shares_input_;
  Grid first_grid_;  // transforms the shared factor
  Grid grid_;
  int64_t tile_step_;
  int64_t depth_step_;  // in blocks
  int64_t panel_blocks_;
  PointsArea input_;
  PointsArea filter_;
  PointsArea products_;
  Area flipped_;
};

}  // namespace

ImageKernelPointer make_winograd(const ConvShape& shape, Direction direction,
                                 const Machine& machine) {
  return std::make_unique<Winograd>(shape, direction, machine);
}

}  // namespace hone::kernels
