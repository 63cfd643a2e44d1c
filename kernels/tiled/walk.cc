#include "kernels/tiled/walk.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace hone::kernels {
namespace {

Point placed(Point position, Point step, Point offset) {
  return {position.line * step.line + offset.line, position.column * step.column + offset.column};
}

// Backward along one axis: the phase that a tap serves, and the offset that it reads there.
std::pair<int64_t, int64_t> reversed(const WindowAxis& axis, int64_t tap) {
  const int64_t position = axis.position(0, tap);
  const int64_t phase = (position % axis.stride + axis.stride) % axis.stride;
  return {phase, (phase - position) / axis.stride};
}

}  // namespace

Walk::Walk(const ConvShape& shape, Direction direction)
    : is_identity(shape.is_pointwise()),
      input{shape.height.input, shape.width.input},
      output{shape.height.output, shape.width.output} {
  const Point stride = {shape.height.stride, shape.width.stride};
  if (direction == Direction::kForward) {
    input_step = stride;
  } else {
    std::swap(input, output);
    output_step = {std::min(stride.line, output.line), std::min(stride.column, output.column)};
  }
  positions = {divide_up(output.line, output_step.line),
               divide_up(output.column, output_step.column)};
  for (int64_t phase = 0; phase < output_step.area(); ++phase) {
    phases.push_back({.offset = {phase / output_step.column, phase % output_step.column}});
  }

  bool is_first = true;
  for (int64_t index = 0; index < shape.taps(); ++index) {
    const Point tap = {index / shape.width.size, index % shape.width.size};
    Point phase;
    Point offset = {shape.height.position(0, tap.line), shape.width.position(0, tap.column)};
    if (direction == Direction::kBackward) {
      std::tie(phase.line, offset.line) = reversed(shape.height, tap.line);
      std::tie(phase.column, offset.column) = reversed(shape.width, tap.column);
      if (phase.line >= output_step.line || phase.column >= output_step.column) continue;
    }
    phases[phase.line * output_step.column + phase.column].taps.push_back({offset, index});
    if (std::exchange(is_first, false)) lowest = highest = offset;
    lowest = {std::min(lowest.line, offset.line), std::min(lowest.column, offset.column)};
    highest = {std::max(highest.line, offset.line), std::max(highest.column, offset.column)};
  }
}

Patch Walk::read_by(const Patch& at, const Tap& tap) const {
  return {at.sample, placed(at.first, input_step, tap.offset), at.count, input_step};
}

Patch Walk::written_by(const Patch& at, const Phase& phase) const {
  return {at.sample, placed(at.first, output_step, phase.offset), at.count, output_step};
}

Patch Walk::all_read(const Patch& at) const {
  const Point reach = {highest.line - lowest.line + 1, highest.column - lowest.column + 1};
  return {at.sample, placed(at.first, input_step, lowest),
          placed({at.count.line - 1, at.count.column - 1}, input_step, reach)};
}

Patch Walk::all_written(const Patch& at) const {
  return {at.sample, placed(at.first, output_step, {}), placed(at.count, output_step, {})};
}

}  // namespace hone::kernels
