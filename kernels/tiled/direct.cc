// Convolution and its data gradient as a matrix product of gathered tiles and the filter. The
// gradient's filter is transposed, by each task for its own columns.

#include <algorithm>

#include "kernels/simd/gemm.h"
#include "kernels/tiled/algorithms.h"
#include "kernels/tiled/bands.h"
#include "kernels/tiled/gather.h"
#include "kernels/tiled/grid.h"

namespace hone::kernels {
namespace {

class Direct final : public ImageKernel {
 public:
  Direct(const ConvShape& shape, Direction direction, const Machine& machine)
      : walk_(shape, direction),
        is_backward_(direction == Direction::kBackward),
        batch_(shape.batch),
        taps_(shape.taps()),
        inputs_(is_backward_ ? output_bands(shape) : input_bands(shape)),
        outputs_(is_backward_ ? input_bands(shape) : output_bands(shape)) {
    const int64_t depth = taps_ * inputs_.width;
    const int64_t gathered = taps_ * blocks_of(inputs_.width);
    const int64_t resident_blocks = machine.l2_floats / 2 / (depth * kBlock);
    Work work = {.rows = batch_ * walk_.positions.area(),
                 .blocks = blocks_of(outputs_.channels),
                 .cell_cost = static_cast<double>(depth) + kStageCost,
                 .row_cost = static_cast<double>(gathered) * (kStageCost + kFetchCost),
                 .block_cost = static_cast<double>(depth) *
                               (kFetchCost + (is_backward_ ? kTransposeCost : 0))};
    if (is_backward_) work.most_blocks = std::max(resident_blocks, kMaxPanelBlocks);
    grid_ = Grid(work, machine);
    filter_stays_ = grid_.most_blocks() <= resident_blocks;

    const int64_t panel_blocks = std::min(kMaxPanelBlocks, grid_.most_blocks());
    tile_rows_ =
        tile_rows((gathered + panel_blocks) * kBlock, (filter_stays_ ? 2 : 4) * kRowUnit, machine);
    const int64_t rows = std::min(tile_rows_, grid_.most_rows());
    gathered_ = own.add(gathered, rows);
    products_ = own.add(panel_blocks, rows);
    if (is_backward_) transposed_ = own.add(grid_.most_blocks(), depth);

    name = std::string(shape.is_pointwise() ? "pointwise" : "direct") + (is_backward_ ? " dx" : "");
    flops = shape.flops() * static_cast<double>(groups_in_band(shape));
    cost = grid_.cost();
    slots = grid_.slices();
  }

  void run(const Operands& operands, ThreadPool& pool) const override {
    pool.run(grid_.tasks(), [&](int64_t index, int thread) {
      const Task task = grid_.task(index);
      open_slot(operands.sink, task.slice, task.blocks.first, task.blocks.count);
      outputs_.split(task.blocks, [&](int64_t band, Range blocks) {
        Job job = {operands,
                   operands.scratch.own(thread),
                   {task.slice, task.rows, blocks},
                   inputs_.at(band)};
        job.filter = is_backward_ ? transpose_filter(job, outputs_.at(band).blocks.first)
                                  : stored_filter(operands, inputs_).from(blocks.first, 0);
        const int64_t step = even_size(task.rows.count, tile_rows_, kRowUnit);
        for (int64_t row = task.rows.first; row < task.rows.end(); row += step) {
          compute_tile(job, task.rows.from(row, step));
        }
      });
    });
  }

 private:
  // A task's part in one band.
  struct Job {
    const Operands& operands;
    float* scratch;
    Task task;
    BandSide input;
    ConstMatrix filter = {};  // the job's columns, with the taps in the order of the phases
    Lookahead lookahead = {};
  };

  [[nodiscard]] ConstMatrix stored_filter(const Operands& operands, const Bands& rows) const {
    return {operands.filter, taps_ * rows.width * kBlock};
  }

  [[nodiscard]] ConstMatrix transpose_filter(const Job& job, int64_t first_block_of_band) const {
    const ConstMatrix stored = stored_filter(job.operands, outputs_);
    const int64_t first_row = (job.task.blocks.first - first_block_of_band) * kBlock;
    const Matrix result = transposed_.in(job.scratch);
    int64_t row = 0;
    for (const Walk::Phase& phase : walk_.phases) {
      for (const Walk::Tap& tap : phase.taps) {
        transpose(stored.from(job.input.blocks.first, tap.index * outputs_.width + first_row),
                  result.from(0, row), channels_in(job.task.blocks, outputs_.channels).count,
                  job.input.channels);
        row += inputs_.width;
      }
    }
    return result;
  }

  void compute_tile(Job& job, Range rows) const {
    const Range columns = channels_in(job.task.blocks, outputs_.channels);
    const Sink& sink = job.operands.sink;
    const std::optional<Finish> finish =
        is_backward_ && !walk_.is_identity ? std::nullopt : sink.as_finish();
    ConstMatrix filter = job.filter;
    for (const Walk::Phase& phase : walk_.phases) {
      const ConstMatrix gathered =
          gather(job.operands.input, walk_, phase.taps, rows, job.input.blocks,
                 gathered_.in(job.scratch), job.lookahead);
      for (int64_t done = 0; done < columns.count;) {
        const int64_t width = panel_columns(columns.count - done);
        const Range panel = {job.task.blocks.first + done / kBlock, blocks_of(width)};
        if (&phase == walk_.phases.data()) plan_ahead(job, rows, panel);
        multiply({.a = gathered,
                  .b = filter.from(done / kBlock, 0),
                  .c = finish ? sink.y.from(panel.first, rows.first) : products_.in(job.scratch),
                  .rows = rows.count,
                  .columns = width,
                  .depth = job.input.channels,
                  .runs = std::ssize(phase.taps),
                  .run_step = inputs_.width,
                  .finish = finish.value_or(Finish{}).from(panel.first * kBlock)},
                 job.lookahead);
        if (!finish) store(job, phase, rows, panel);
        done += width;
      }
      filter = filter.from(0, std::ssize(phase.taps) * inputs_.width);
    }
  }

  void store(Job& job, const Walk::Phase& phase, Range rows, Range panel) const {
    const auto store_rectangle = [&](const Patch& at, int64_t row) {
      Cutout(walk_.written_by(at, phase), walk_.output, panel)
          .unstage({products_.in(job.scratch).from(0, row), at.count.column}, job.operands.sink,
                   job.task.slice, job.lookahead);
    };
    for_each_rectangle(rows, walk_.positions, walk_.positions.line, store_rectangle);
  }

  // Lists the next panel's filter, and this panel's share of the next tile.
  void plan_ahead(Job& job, Range rows, Range panel) const {
    job.lookahead.clear();
    const Range next_panel = job.task.blocks.from(panel.end(), panel.count);
    if (!is_backward_ && (!filter_stays_ || rows.first == job.task.rows.first)) {
      job.lookahead.add(job.filter.from(next_panel.first - job.task.blocks.first, 0),
                        next_panel.count, taps_ * inputs_.width);
    }
    const Range next = job.task.rows.from(rows.end(), rows.count);
    Range share = Range{panel.first - job.task.blocks.first, panel.count}.scaled(
        job.task.blocks.count, job.input.blocks.count);
    share.first += job.input.blocks.first;
    look_ahead(job.operands.input, region_of(share, rows_read(walk_, next, batch_)), job.lookahead);
    const Range written =
        next.scaled(batch_ * walk_.positions.area(), batch_ * walk_.output.area());
    look_ahead(job.operands.sink, region_of(panel, written), job.lookahead);
  }

  Walk walk_;
  bool is_backward_;
  int64_t batch_;
  int64_t taps_;
  Bands inputs_;  // of the walk, so dy's in the backward direction
  Bands outputs_;
  Grid grid_;
  bool filter_stays_;  // in L2, from tile to tile
  int64_t tile_rows_;
  Area gathered_;
  Area products_;
  Area transposed_;
};

}  // namespace

ImageKernelPointer make_direct(const ConvShape& shape, Direction direction,
                               const Machine& machine) {
  return std::make_unique<Direct>(shape, direction, machine);
}

}  // namespace hone::kernels
