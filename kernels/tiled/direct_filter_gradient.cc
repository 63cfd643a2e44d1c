// The filter's gradient as the product of gathered tiles of x, transposed, and tiles of dy. A task
// takes some input channels. For a pointwise convolution those are its columns of dx too, which it
// gets from the same tile of dy.

#include <algorithm>

#include "kernels/simd/gemm.h"
#include "kernels/tiled/algorithms.h"
#include "kernels/tiled/bands.h"
#include "kernels/tiled/gather.h"
#include "kernels/tiled/grid.h"
#include "kernels/tiled/partial_sums.h"

namespace hone::kernels {
namespace {

class DirectFilterGradient final : public ImageKernel {
 public:
  DirectFilterGradient(const ConvShape& shape, bool with_data_gradient, const Machine& machine)
      : walk_(shape, Direction::kForward),
        with_data_gradient_(with_data_gradient),
        batch_(shape.batch),
        inputs_(input_bands(shape)),
        outputs_(output_bands(shape)) {
    const int64_t products = with_data_gradient ? 2 : 1;
    const int64_t dy_blocks = blocks_of(outputs_.width);
    // The rows of the gradient and of the transposed filter, for one block of inputs.
    const int64_t held = products * shape.taps() * std::min(kBlock, inputs_.width) * dy_blocks;
    grid_ = Grid({.rows = shape.output_rows(),
                  .blocks = blocks_of(inputs_.channels),
                  .cell_cost = static_cast<double>(held) +
                               static_cast<double>(products * shape.taps()) * kStageCost,
                  .row_cost = static_cast<double>(dy_blocks) * (kStageCost + 2 * kFetchCost),
                  .block_cost = static_cast<double>(held) * (kFetchCost + kTransposeCost),
                  .most_blocks = std::max(machine.l2_floats * 3 / 4 / (held * kBlock),
                                          with_data_gradient ? kMaxPanelBlocks : 1)},
                 machine);

    const int64_t blocks = std::min(grid_.most_blocks(), blocks_of(inputs_.width));
    tile_rows_ = tile_rows((dy_blocks + products * blocks) * kBlock, 4 * kRowUnit, machine);
    const int64_t rows = std::min(tile_rows_, grid_.most_rows());
    dy_ = own.add(dy_blocks, rows);
    x_ = own.add(blocks, rows);
    if (with_data_gradient) transposed_ = own.add(blocks, outputs_.width);
    partial_sums_ = PartialSums(blocks_of(outputs_.channels), shape.taps() * inputs_.width,
                                grid_.slices(), shared);

    name = std::string(shape.is_pointwise() ? "pointwise" : "direct") +
           (with_data_gradient ? " dx dw" : " dw");
    flops = shape.flops() * static_cast<double>(products * groups_in_band(shape));
    cost = grid_.cost();
    slots = grid_.slices();
  }

  void run(const Operands& operands, ThreadPool& pool) const override {
    pool.run(grid_.tasks(), [&](int64_t index, int thread) {
      const Task task = grid_.task(index);
      inputs_.split(task.blocks, [&](int64_t band, Range blocks) {
        const BandSide output = outputs_.at(band);
        const int64_t first_row = (blocks.first - inputs_.at(band).blocks.first) * kBlock;
        Job job = {operands,
                   operands.scratch.own(thread),
                   {task.slice, task.rows, blocks},
                   channels_in(blocks, inputs_.channels).count,
                   output,
                   partial_sums_.of(task.slice, operands).from(output.blocks.first, first_row)};
        compute(job);
      });
    });
    partial_sums_.merge(operands, pool);
  }

 private:
  // A task's part in one band.
  struct Job {
    const Operands& operands;
    float* scratch;
    Task task;
    int64_t channels;  // of x
    BandSide output;
    Matrix gradient;  // the job's rows of the first tap
    Lookahead lookahead = {};
  };

  // A pointwise filter's rows for the job.
  [[nodiscard]] ConstMatrix filter_of(const Job& job) const {
    return ConstMatrix{job.operands.filter, inputs_.width * kBlock}.from(
        0, job.task.blocks.first * kBlock);
  }

  void compute(Job& job) const {
    const auto [slice, all_rows, blocks] = job.task;
    open_slot(job.operands.sink, slice, blocks.first, blocks.count);
    const int64_t step = even_size(all_rows.count, tile_rows_, kRowUnit);
    for (int64_t row = all_rows.first; row < all_rows.end(); row += step) {
      const Range rows = all_rows.from(row, step);
      const ConstMatrix dy = staged_dy(job, rows);
      plan_ahead(job, rows, all_rows.from(rows.end(), step));
      add_filter_gradient(job, rows, dy);
      if (with_data_gradient_) store_data_gradient(job, rows, dy);
    }
  }

  [[nodiscard]] ConstMatrix staged_dy(Job& job, Range rows) const {
    const Source& dy = job.operands.input;
    if (dy.is_plain()) return dy.x.matrix.from(job.output.blocks.first, rows.first);
    stage(dy, region_of(job.output.blocks, rows), {dy_.in(job.scratch)}, job.lookahead);
    return dy_.in(job.scratch);
  }

  void add_filter_gradient(Job& job, Range rows, ConstMatrix dy) const {
    for (const Walk::Tap& tap : walk_.phases.front().taps) {
      const ConstMatrix x = gather(job.operands.other, walk_, {&tap, 1}, rows, job.task.blocks,
                                   x_.in(job.scratch), job.lookahead);
      multiply_transposed({.a = x,
                           .b = dy,
                           .c = job.gradient.from(0, tap.index * inputs_.width),
                           .rows = job.channels,
                           .columns = job.output.channels,
                           .depth = rows.count,
                           .accumulate = rows.first != job.task.rows.first},
                          job.lookahead);
    }
  }

  // The tile of x has served, so dx takes its place, a panel at a time.
  void store_data_gradient(Job& job, Range rows, ConstMatrix dy) const {
    if (rows.first == job.task.rows.first) {
      transpose(filter_of(job), transposed_.in(job.scratch), job.channels, outputs_.width);
    }
    for (int64_t done = 0; done < job.channels;) {
      const int64_t width = panel_columns(job.channels - done);
      multiply({.a = dy,
                .b = transposed_.in(job.scratch).from(done / kBlock, 0),
                .c = x_.in(job.scratch),
                .rows = rows.count,
                .columns = width,
                .depth = outputs_.width},
               job.lookahead);
      const Range panel = {job.task.blocks.first + done / kBlock, blocks_of(width)};
      unstage({x_.in(job.scratch)}, region_of(panel, rows), job.operands.sink, job.task.slice,
              job.lookahead);
      done += width;
    }
  }

  void plan_ahead(Job& job, Range rows, Range next) const {
    job.lookahead.clear();
    if (with_data_gradient_ && rows.first == job.task.rows.first) {
      job.lookahead.add(filter_of(job), job.output.blocks.count, job.channels);
    }
    if (with_data_gradient_) {
      look_ahead(job.operands.sink, region_of(job.task.blocks, rows), job.lookahead);
    }
    look_ahead(job.operands.input, region_of(job.output.blocks, next), job.lookahead);
    look_ahead(job.operands.other, region_of(job.task.blocks, rows_read(walk_, next, batch_)),
               job.lookahead);
  }

  Walk walk_;
  bool with_data_gradient_;
  int64_t batch_;
  Bands inputs_;
  Bands outputs_;
  Grid grid_;
  int64_t tile_rows_;
  Area dy_;
  Area x_;
  Area transposed_;
  PartialSums partial_sums_;
};

}  // namespace

ImageKernelPointer make_direct_filter_gradient(const ConvShape& shape, bool with_data_gradient,
                                               const Machine& machine) {
  return std::make_unique<DirectFilterGradient>(shape, with_data_gradient, machine);
}

}  // namespace hone::kernels
