// A convolution of few channels, straight from an image of any strides.
//
// A patch of the input is split into planes, one for each channel and each remainder of the stride,
// all with one pitch. What a tap reads for the patch's outputs is then one run of one plane, so the
// im2col matrix is unfolded, transposed, a whole vector of pixels at a time. The price is a few
// outputs at the end of each line that are computed and dropped.

#include <algorithm>
#include <numeric>
#include <vector>

#include "kernels/simd/gemm.h"
#include "kernels/simd/unfold.h"
#include "kernels/tiled/convolution.h"
#include "kernels/tiled/grid.h"
#include "kernels/tiled/partial_sums.h"
#include "kernels/tiled/patch.h"

namespace hone::kernels {
namespace {

// A line of so many pixels is worth a product of its own, which can then write y itself.
constexpr int64_t kLeastLine = 24;

// The lines or columns by which a plane exceeds the outputs.
int64_t halo(const WindowAxis& axis) { return (axis.reach() - 1) / axis.stride; }

// The taps after which their remainders of the stride repeat.
int64_t period(const WindowAxis& axis) {
  return std::min(axis.size, axis.stride / std::gcd(axis.stride, axis.dilation));
}

class Stem final : public ImageKernel {
 public:
  Stem(const ConvShape& shape, Results results, const Machine& machine)
      : shape_(shape),
        is_gradient_(results == Results::kFilterGradient),
        depth_(shape.taps() * shape.input_channels),
        patches_(shape.batch, output(), fitting_pixels(machine)),
        pitch_(patches_.largest().column + halo(shape.width)),
        plane_floats_((patches_.largest().line + halo(shape.height)) * pitch_) {
    list_planes();
    const int64_t pixels = patches_.largest().line * pitch_;
    const auto cost_of = [](int64_t count, double each) {
      return static_cast<double>(count) * each;
    };
    grid_ = Grid({.rows = patches_.count(),
                  .blocks = blocks_of(shape.output_channels),
                  .cell_cost = cost_of(pixels, static_cast<double>(depth_) + kFetchCost),
                  .row_cost = cost_of(blocks_of(pixels) * depth_, kFetchCost),
                  .block_cost = cost_of(depth_, kFetchCost)},
                 machine);
    // Unfolding reads whole blocks, from as far as the last tap.
    planes_ = own.add_floats(std::ssize(planes_list_) * plane_floats_ + pitch_ + kBlock);
    unfolded_ = own.add(blocks_of(pixels), depth_);
    tile_ = own.add(grid_.most_blocks(), pixels);
    if (is_gradient_) {
      partial_sums_ = PartialSums(blocks_of(shape.output_channels), depth_, grid_.slices(), shared);
    }
    name = is_gradient_ ? "stem dw" : "stem";
    flops = shape.flops();
    slots = grid_.slices();
  }

  void run(const Operands& operands, ThreadPool& pool) const override {
    pool.run(grid_.tasks(), [&](int64_t index, int thread) {
      Job job = {operands, operands.scratch.own(thread), grid_.task(index)};
      open_slot(operands.sink, job.task.slice, job.task.blocks.first, job.task.blocks.count);
      for (int64_t patch = job.task.rows.first; patch < job.task.rows.end(); ++patch) {
        compute_patch(job, patch);
      }
    });
    partial_sums_.merge(operands, pool);
  }

 private:
  struct Plane {
    int64_t channel;
    Point remainder;
  };

  struct Job {
    const Operands& operands;
    float* scratch;
    Task task;
    Lookahead lookahead = {};
  };

  [[nodiscard]] Point output() const { return {shape_.height.output, shape_.width.output}; }

  [[nodiscard]] int64_t fitting_pixels(const Machine& machine) const {
    const int64_t row_floats = depth_ + std::min(shape_.output_channels, kMaxPanelBlocks * kBlock);
    return std::clamp<int64_t>(machine.l2_floats / 4 / row_floats, 4 * kBlock, 1024);
  }

  void list_planes() {
    const auto [height, width] = std::pair{shape_.height, shape_.width};
    for (int64_t row = 0; row < depth_; ++row) {
      const int64_t tap = row / shape_.input_channels;
      const Point offset = {tap / width.size * height.dilation, tap % width.size * width.dilation};
      const Plane plane = {row % shape_.input_channels,
                           {offset.line % height.stride, offset.column % width.stride}};
      const int64_t index =
          (tap / width.size % period(height) * period(width) + tap % width.size % period(width)) *
              shape_.input_channels +
          plane.channel;
      if (index == std::ssize(planes_list_)) planes_list_.push_back(plane);
      offsets_.push_back(index * plane_floats_ + offset.line / height.stride * pitch_ +
                         offset.column / width.stride);
    }
  }

  void fill_planes(const Job& job, const Patch& at) const {
    const auto& [x, strides] = job.operands.strided_x;
    const Source& source = is_gradient_ ? job.operands.other : job.operands.input;
    const auto [function, alpha, beta] =
        source.activation.value_or(Unary{UnaryFunction::kAffine, 1, 0});
    const auto [height, width] = std::pair{shape_.height, shape_.width};
    float* to = planes_.in(job.scratch).data;
    std::fill_n(to, planes_.block_stride, 0.0F);
    for (const auto& [channel, remainder] : planes_list_) {
      const Point first = {height.position(at.first.line, 0) + remainder.line,
                           width.position(at.first.column, 0) + remainder.column};
      const Range lines =
          inside(first.line, at.count.line + halo(height), height.stride, height.input);
      const Range columns =
          inside(first.column, at.count.column + halo(width), width.stride, width.input);
      if (lines.count > 0 && columns.count > 0) {
        pick({.from = x + at.sample * strides[0] + channel * strides[1] +
                      (first.line + lines.first * height.stride) * strides[2] +
                      (first.column + columns.first * width.stride) * strides[3],
              .line_step = height.stride * strides[2],
              .column_step = width.stride * strides[3],
              .lines = lines.count,
              .columns = columns.count,
              .scale = alpha * (source.x.scale != nullptr ? source.x.scale[channel] : 1),
              .shift = alpha * (source.x.shift != nullptr ? source.x.shift[channel] : 0) + beta},
             to + lines.first * pitch_ + columns.first, pitch_);
      }
      to += plane_floats_;
    }
  }

  // Lists the lines of a patch, in each channel if they are planar.
  void fetch_input(Job& job, int64_t index) const {
    if (index == job.task.rows.end()) return;
    const Patch at = patches_.at(index);
    const auto& [x, strides] = job.operands.strided_x;
    const WindowAxis& height = shape_.height;
    const Range lines = Range{height.position(at.first.line, 0),
                              (at.count.line - 1) * height.stride + height.reach()}
                            .within({0, height.input});
    if (at.first.column > 0 || lines.count <= 0) return;
    job.lookahead.add({x + at.sample * strides[0] + lines.first * strides[2], strides[1]},
                      strides[1] > strides[2] ? shape_.input_channels : 1,
                      blocks_of(lines.count * strides[2]));
  }

  void compute_patch(Job& job, int64_t index) const {
    const Patch at = patches_.at(index);
    const int64_t pixels = (at.count.line - 1) * pitch_ + at.count.column;
    const Matrix unfolded = unfolded_.in(job.scratch);
    fill_planes(job, at);

    const Range blocks = job.task.blocks;
    const int64_t columns = channels_in(blocks, shape_.output_channels).count;
    const Tile tile = {tile_.in(job.scratch), pitch_};
    const Cutout cutout(at, output(), blocks);
    const Region ahead = region_of(blocks, patches_.rows_ahead(index, shape_.output_rows()));
    job.lookahead.clear();
    fetch_input(job, index + 1);
    if (is_gradient_) {
      look_ahead(job.operands.input, ahead, job.lookahead);
      unfold(planes_.in(job.scratch).data, offsets_, blocks_of(pixels), unfolded);
      cutout.stage(job.operands.input, tile, job.lookahead);
      fill(0, {.blocks = blocks.count, .rows = pitch_ - at.count.column, .lines = at.count.line},
           {tile.matrix.from(0, at.count.column), pitch_});
      multiply({.a = unfolded,
                .b = tile.matrix,
                .c = partial_sums_.of(job.task.slice, job.operands).from(blocks.first, 0),
                .rows = depth_,
                .columns = columns,
                .depth = pixels,
                .accumulate = index != job.task.rows.first},
               job.lookahead);
      return;
    }
    const Sink& sink = job.operands.sink;
    look_ahead(sink, ahead, job.lookahead);
    const std::optional<Finish> finish = sink.as_finish();
    if (!finish || at.count.column < kLeastLine) {
      convolve(job, {0, pixels}, tile.matrix, {});
      return cutout.unstage(tile, sink, job.task.slice, job.lookahead);
    }
    const Region& place = cutout.region();
    for (int64_t line = 0; line < place.lines; ++line) {
      convolve(job, {line * pitch_, place.rows},
               sink.y.from(blocks.first, place.row + line * place.line_step), *finish);
    }
  }

  void convolve(Job& job, Range pixels, Matrix to, const Finish& finish) const {
    const Range columns = channels_in(job.task.blocks, shape_.output_channels);
    const Matrix unfolded = unfolded_.in(job.scratch);
    unfold(planes_.in(job.scratch).data + pixels.first, offsets_, blocks_of(pixels.count),
           unfolded);
    multiply_transposed(
        {.a = unfolded,
         .b = ConstMatrix{job.operands.filter, depth_ * kBlock}.from(job.task.blocks.first, 0),
         .c = to,
         .rows = pixels.count,
         .columns = columns.count,
         .depth = depth_,
         .finish = finish.from(columns.first)},
        job.lookahead);
  }

  ConvShape shape_;
  bool is_gradient_;
  int64_t depth_;  // the filter's rows
  Patches patches_;
  int64_t pitch_;
  int64_t plane_floats_;
  std::vector<Plane> planes_list_;
  std::vector<int64_t> offsets_;  // in the planes, for each row of the filter
  Grid grid_;
  Area planes_;
  Area unfolded_;
  Area tile_;
  PartialSums partial_sums_;
};

}  // namespace

ImageKernelPointer make_stem(const ConvShape& shape, Results results, const Machine& machine) {
  return std::make_unique<Stem>(shape, results, machine);
}

}  // namespace hone::kernels
