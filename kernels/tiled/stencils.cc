// Depthwise convolution and pooling, in all directions: a patch of the input is staged with its
// padding, each phase of the walk sweeps over it, and a patch of the output is stored.
//
// The filter's gradient is the backward walk too, with a patch of x in the place of dx.

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "kernels/simd/stencil.h"
#include "kernels/tiled/algorithms.h"
#include "kernels/tiled/convolution.h"
#include "kernels/tiled/expansion.h"
#include "kernels/tiled/grid.h"
#include "kernels/tiled/partial_sums.h"
#include "kernels/tiled/pooling.h"

namespace hone::kernels {
namespace {

enum class Operation { kFilter, kSum, kMaximum, kRoute };

// Of a patch. With fewer, too much of it would be halo.
constexpr int64_t kLeastLines = 8;

// A tile that is padded only when the padding has moved.
class PaddedTile {
 public:
  PaddedTile(Tile tile, float padding) : tile_(tile), padding_(padding) {}

  // Returns the part that is left to fill.
  Tile pad(const Cutout& cutout) {
    if (!cutout.is_padded_like(last_)) cutout.pad(padding_, tile_);
    last_ = cutout;
    return cutout.part_of(tile_);
  }
  void stage(const Source& source, const Cutout& cutout, Lookahead& lookahead) {
    kernels::stage(source, cutout.region(), pad(cutout), lookahead);
  }
  [[nodiscard]] const float* at(int64_t block, int64_t row) const {
    return tile_.matrix.at(block, row);
  }

 private:
  Tile tile_;
  float padding_;
  Cutout last_;
};

// The taps in each line of a phase if they are neighbours, and otherwise 1.
int64_t run_of(const Walk::Phase& phase) {
  if (phase.taps.empty()) return 1;
  const Point first = phase.taps.front().offset;
  const int64_t count =
      std::count_if(phase.taps.begin(), phase.taps.end(),
                    [&](const Walk::Tap& tap) { return tap.offset.line == first.line; });
  return std::abs(phase.taps.back().offset.column - first.column) == count - 1 ? count : 1;
}

class Stencil final : public ImageKernel {
 public:
  Stencil(const ConvShape& shape, Operation operation, Results results, const Machine& machine,
          int64_t expanded_from = 0)
      : walk_(shape, results == Results::kOutput ? Direction::kForward : Direction::kBackward),
        operation_(operation),
        writes_image_(results != Results::kFilterGradient),
        writes_filter_(results == Results::kFilterGradient || results == Results::kBothGradients),
        can_finish_(results == Results::kOutput && operation != Operation::kMaximum),
        batch_(shape.batch),
        taps_(shape.taps()),
        patches_(batch_, walk_.positions, fitting_positions(machine),
                 expanded_from > 0 ? divide_up(2 * kLeastLines, walk_.input_step.line)
                                   : divide_up(kLeastLines, walk_.output_step.line)) {
    const Patch largest = {.count = patches_.largest()};
    const Point read = walk_.all_read(largest).count;
    const Point written = walk_.all_written(largest).count;
    input_pitch_ = read.column;
    output_pitch_ = written.column;
    for (const Walk::Phase& phase : walk_.phases) {
      sweep_taps_.push_back(taps_of(phase));
      runs_.push_back(run_of(phase));
    }

    const int64_t sweeps = results == Results::kBothGradients ? 2 : 1;
    const int64_t blocks = blocks_of(shape.input_channels);
    grid_ = Grid({.rows = patches_.count(),
                  .blocks = blocks,
                  .cell_cost = static_cast<double>(sweeps * taps_ * largest.count.area() +
                                                   expanded_from * read.area()) +
                               static_cast<double>(read.area() + sweeps * written.area()) *
                                   (kStageCost + kFetchCost),
                  .block_cost = static_cast<double>(taps_ + expanded_from) * kFetchCost},
                 machine);
    block_step_ = std::clamp<int64_t>(fitting_positions(machine) / largest.count.area(), 1,
                                      grid_.most_blocks());
    if (expanded_from > 0) {
      expansion_.emplace(expanded_from, shape.input_channels, read.area(), machine);
      block_step_ = even_size(grid_.most_blocks(), expansion_->panel_blocks());
    }
    input_ = own.add(block_step_, read.area());
    output_ = own.add(block_step_, written.area());
    other_ = own.add(block_step_, std::max(read.area(), written.area()));
    if (writes_filter_) partial_sums_ = PartialSums(blocks, taps_, grid_.slices(), shared);

    flops = operation == Operation::kFilter ? shape.flops() * static_cast<double>(sweeps) : 0;
    flops += 2 * static_cast<double>(shape.input_rows() * shape.input_channels * expanded_from);
    slots = grid_.slices();
  }

  void run(const Operands& operands, ThreadPool& pool) const override {
    pool.run(grid_.tasks(), [&](int64_t index, int thread) {
      compute(operands, grid_.task(index), operands.scratch.own(thread));
    });
    partial_sums_.merge(operands, pool);
  }

 private:
  struct Job {
    const Operands& operands;
    int64_t slice;
    PaddedTile input;
    PaddedTile other;  // x, or the winners
    Tile output;
    Tile winners;
    std::optional<Finish> finish;  // where the sweeps write y itself
    Lookahead lookahead = {};
  };

  // How many positions of one block have their tiles in L1 together, halo aside.
  [[nodiscard]] int64_t fitting_positions(const Machine& machine) const {
    const int64_t inputs = operation_ == Operation::kRoute ? 2 : 1;
    const int64_t outputs = writes_filter_ || operation_ == Operation::kMaximum ? 2 : 1;
    return machine.l1_floats / 2 / kBlock /
           (inputs * walk_.input_step.area() + outputs * walk_.output_step.area());
  }

  [[nodiscard]] std::vector<Tap> taps_of(const Walk::Phase& phase) const {
    std::vector<Tap> taps;
    for (const auto& [offset, index] : phase.taps) {
      const int64_t rows =
          (offset.line - walk_.lowest.line) * input_pitch_ + offset.column - walk_.lowest.column;
      taps.push_back({rows, index});
    }
    std::stable_sort(taps.begin(), taps.end(), [](Tap a, Tap b) { return a.offset < b.offset; });
    return taps;
  }

  void compute(const Operands& operands, const Task& task, float* scratch) const {
    const float padding =
        operation_ == Operation::kMaximum ? -std::numeric_limits<float>::infinity() : 0;
    Job job = {operands,
               task.slice,
               {{input_.in(scratch), input_pitch_}, padding},
               {{other_.in(scratch), writes_filter_ ? output_pitch_ : input_pitch_}, 0},
               {output_.in(scratch), output_pitch_},
               {other_.in(scratch), output_pitch_},
               can_finish_ ? operands.sink.as_finish() : std::nullopt};
    open_slot(operands.sink, task.slice, task.blocks.first, task.blocks.count);
    if (writes_filter_) {
      fill(0, {.blocks = task.blocks.count, .rows = taps_},
           {partial_sums_.of(task.slice, operands).from(task.blocks.first, 0)});
    }
    for (int64_t block = task.blocks.first; block < task.blocks.end(); block += block_step_) {
      const Range blocks = task.blocks.from(block, block_step_);
      for (int64_t index = task.rows.first; index < task.rows.end(); ++index) {
        if (index + 1 < task.rows.end()) {
          plan_ahead(job, index, blocks);
        } else {
          plan_ahead(job, task.rows.first - 1, task.blocks.from(blocks.end(), block_step_));
        }
        compute_patch(job, patches_.at(index), blocks);
      }
    }
  }

  void compute_patch(Job& job, const Patch& at, Range blocks) const {
    const Operands& operands = job.operands;
    const Cutout read(walk_.all_read(at), walk_.input, blocks);
    const Cutout written(walk_.all_written(at), walk_.output, blocks);
    if (expansion_) {
      expansion_->compute(operands, read.region(), job.input.pad(read), job.lookahead);
    } else {
      job.input.stage(operands.input, read, job.lookahead);
    }
    if (writes_filter_) job.other.stage(operands.other, written, job.lookahead);
    if (operation_ == Operation::kRoute) job.other.stage(operands.other, read, job.lookahead);

    const Region& place = written.region();
    const Tile output = job.finish
                            ? Tile{operands.sink.y.from(place.block, place.row), place.line_step}
                            : job.output;
    for (int64_t block = 0; block < blocks.count; ++block) {
      for (size_t phase = 0; phase < walk_.phases.size(); ++phase) {
        const Sweep sweep = {
            .taps = sweep_taps_[phase],
            .run = runs_[phase],
            .lines = at.count.line,
            .columns = at.count.column,
            .input = {walk_.input_step.column, walk_.input_step.line * input_pitch_},
            .output = {walk_.output_step.column, walk_.output_step.line * output.line_step},
            .finish = job.finish.value_or(Finish{}).from((blocks.first + block) * kBlock)};
        const Point offset = walk_.phases[phase].offset;
        const int64_t row = offset.line * output.line_step + offset.column;
        apply(job, sweep, block, blocks.first + block, row, output.matrix.at(block, row));
      }
    }

    if (writes_image_ && !job.finish)
      written.unstage(job.output, operands.sink, job.slice, job.lookahead);
    if (operands.winners.data != nullptr) {
      written.unstage(job.winners, {.y = operands.winners}, 0, job.lookahead);
    }
  }

  // `block` counts in the tiles, and `image_block` in the images.
  void apply(Job& job, const Sweep& sweep, int64_t block, int64_t image_block, int64_t row,
             float* output) const {
    const float* const input = job.input.at(block, 0);
    switch (operation_) {
      case Operation::kFilter:
        if (writes_filter_) {
          correlate_filter(sweep, input, job.other.at(block, row),
                           partial_sums_.of(job.slice, job.operands).at(image_block, 0),
                           job.lookahead);
        }
        if (!writes_image_) return;
        return correlate(sweep, input, job.operands.filter + image_block * taps_ * kBlock, output,
                         job.lookahead);
      case Operation::kSum:
        return correlate(sweep, input, nullptr, output, job.lookahead);
      case Operation::kMaximum:
        return pool_max(
            sweep, input, output,
            job.operands.winners.data != nullptr ? job.winners.matrix.at(block, row) : nullptr,
            job.lookahead);
      case Operation::kRoute:
        return route_to_winners(sweep, input, job.other.at(block, 0), output, job.lookahead);
    }
  }

  void plan_ahead(Job& job, int64_t index, Range blocks) const {
    const Region read = region_of(expansion_ ? Range{0, expansion_->input_blocks()} : blocks,
                                  patches_.rows_ahead(index, batch_ * walk_.input.area()));
    const Region written =
        region_of(blocks, patches_.rows_ahead(index, batch_ * walk_.output.area()));
    job.lookahead.clear();
    if (expansion_) expansion_->plan_ahead(job.operands, blocks, job.lookahead);
    look_ahead(job.operands.input, read, job.lookahead);
    look_ahead(job.operands.other, writes_filter_ ? written : read, job.lookahead);
    look_ahead(job.operands.sink, written, job.lookahead);
  }

  Walk walk_;
  Operation operation_;
  bool writes_image_;
  bool writes_filter_;
  bool can_finish_;
  int64_t batch_;
  int64_t taps_;
  Patches patches_;
  int64_t input_pitch_;
  int64_t output_pitch_;
  std::vector<std::vector<Tap>> sweep_taps_;  // by phase
  std::vector<int64_t> runs_;
  Grid grid_;
  int64_t block_step_;  // small images go several blocks at a time
  Area input_;
  Area output_;
  Area other_;
  PartialSums partial_sums_;
  std::optional<Expansion> expansion_;
};

ImageKernelPointer make_stencil(const std::string& name, const ConvShape& shape,
                                Operation operation, Results results, const Machine& machine) {
  constexpr std::array kSuffixes = {"", " dx", " dw", " dx dw"};
  auto kernel = std::make_unique<Stencil>(shape, operation, results, machine);
  kernel->name = name + kSuffixes.at(static_cast<size_t>(results));
  return kernel;
}

Results results_of(Direction direction) {
  return direction == Direction::kForward ? Results::kOutput : Results::kDataGradient;
}

}  // namespace

ImageKernelPointer make_depthwise(const ConvShape& shape, Results results, const Machine& machine) {
  return make_stencil("depthwise", shape, Operation::kFilter, results, machine);
}

ImageKernelPointer make_expanding_depthwise(const ConvShape& shape, int64_t inputs,
                                            const Machine& machine) {
  auto kernel =
      std::make_unique<Stencil>(shape, Operation::kFilter, Results::kOutput, machine, inputs);
  kernel->name = "pointwise, depthwise";
  return kernel;
}

ImageKernelPointer make_max_pool(const ConvShape& shape, Direction direction,
                                 const Machine& machine) {
  const Operation operation =
      direction == Direction::kForward ? Operation::kMaximum : Operation::kRoute;
  return make_stencil("max pool", shape, operation, results_of(direction), machine);
}

ImageKernelPointer make_sum_pool(const ConvShape& shape, Direction direction,
                                 const Machine& machine) {
  return make_stencil("sum pool", shape, Operation::kSum, results_of(direction), machine);
}

}  // namespace hone::kernels
