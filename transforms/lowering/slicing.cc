// Operators that cut tensors, join them and pad them.

#include <algorithm>
#include <limits>

#include "transforms/lowering/compose.h"
#include "transforms/lowering/operator_table.h"

namespace hone::core {
namespace {

void lower_concat(Context& context) {
  const std::vector<Operand> parts = context.inputs();
  context.set_output(
      joined(context, parts, resolve_axis(context.attribute<int64_t>("axis", 1), parts[0].rank())));
}

// The slice of a tensor of `shape` that the operator asks for, by NumPy's rules.
Slice read_slice(Context& context, const Shape& shape, AtBatch batch) {
  const int rank = static_cast<int>(shape.size());
  const Shape starts = context.integers_argument("starts", 1, batch).value_or(Shape{});
  const Shape ends = context.integers_argument("ends", 2, batch).value_or(Shape{});
  const std::optional<Shape> listed = context.integers_argument("axes", 3);
  const std::vector<int> axes = listed
                                    ? resolve_axes(*listed, rank)
                                    : axes_between(0, std::min<int64_t>(std::ssize(starts), rank));
  const Shape steps = context.integers_argument("steps", 4).value_or(Shape(axes.size(), 1));
  if (starts.size() != axes.size() || ends.size() != axes.size() || steps.size() != axes.size() ||
      std::count(steps.begin(), steps.end(), 0) > 0) {
    fail(ErrorKind::kBadFile, "starts ", to_string(starts), ", ends ", to_string(ends),
         " and steps ", to_string(steps), " are no slice of ", to_string(shape));
  }
  Slice slice = {Shape(rank, 0), Shape(rank, 1), shape};
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t extent = shape[axes[i]];
    if (extent == 0) continue;
    const int64_t step = std::clamp(steps[i], -extent, extent);
    const int64_t back = step < 0 ? 1 : 0;
    const int64_t start =
        std::clamp<int64_t>(starts[i] < 0 ? starts[i] + extent : starts[i], 0, extent - back);
    const int64_t end = std::clamp(ends[i] < 0 ? ends[i] + extent : ends[i], -back, extent - back);
    slice.start[axes[i]] = start;
    slice.step[axes[i]] = step;
    slice.shape[axes[i]] =
        divide_up(std::max<int64_t>(step < 0 ? start - end : end - start, 0), std::abs(step));
  }
  return slice;
}

void lower_slice(Context& context) {
  const Operand x = context.input(0);
  Slice slice = read_slice(context, x.shape, AtBatch::kActual);
  if (x.batch && !context.batch_size().free) {
    // To take all of the file's batch is to take all of any.
    const int axis = x.batch->axis;
    const Shape in_file = context.shape_in_file(x);
    const Slice written = read_slice(context, in_file, AtBatch::kInFile);
    if (written.shape[axis] != in_file[axis] || written.start[axis] != 0)
      context.fail_mixing_samples();
    slice.start[axis] = 0;
    slice.step[axis] = 1;
    slice.shape[axis] = x.shape[axis];
  }
  Operand y = sliced(context, x, slice);
  y.counts_samples |= context.has_input(2) && context.input(2).counts_samples;
  context.set_output(y);
}

void lower_split(Context& context) {
  const Operand x = context.input(0);
  const int axis = resolve_axis(context.attribute<int64_t>("axis", 0), x.rank());
  const int64_t extent = x.shape[axis];
  const int64_t parts = std::ssize(context.op().outputs);
  Shape lengths = context.integers_argument("split", 1).value_or(Shape{});
  for (int64_t left = extent; std::ssize(lengths) < parts && !context.has_input(1);
       left -= lengths.back()) {
    lengths.push_back(std::min(divide_up(extent, parts), left));
  }
  int64_t start = 0;
  for (int64_t part = 0;
       part < std::ssize(lengths) && lengths[part] >= 0 && lengths[part] <= extent - start;
       ++part) {
    context.set_output(sliced(context, x, axis, start, lengths[part]), part);
    start += lengths[part];
    if (part + 1 == parts && start == extent) return;
  }
  fail(ErrorKind::kInvalidArgument, "an axis of ", extent, " does not split into ", parts,
       " parts of ", to_string(lengths));
}

// The place within an axis that a place beyond it repeats.
int64_t repeated_place(const std::string& mode, int64_t place, int64_t extent) {
  const auto wrapped = [&](int64_t period) { return (place % period + period) % period; };
  if (mode == "edge" || extent == 1) return std::clamp<int64_t>(place, 0, extent - 1);
  if (mode == "wrap") return wrapped(extent);
  return extent - 1 - std::abs(wrapped(2 * extent - 2) - (extent - 1));
}

Operand padded_with(Context& context, const Operand& x, const Shape& before, const Shape& after) {
  const Operand fill = context.has_input(2) ? context.reshape(context.input(2), {})
                                            : context.scalar(context.attribute("value", 0.0F));
  Operand y = padded(context, x, before, after);
  if (context.known_scalar(fill) == 0.0F) return y;
  Shape padded_axes = x.shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (before[axis] + after[axis] == 0) padded_axes[axis] = 1;
  }
  return selected(context,
                  padded(context, expanded(context, context.scalar(1), padded_axes), before, after),
                  y, fill);
}

void lower_pad(Context& context) {
  Operand y = context.input(0);
  const Shape pads = context.integers_argument("pads", 1).value_or(Shape{});
  const std::optional<Shape> listed = context.integers_argument("axes", 3);
  const std::vector<int> axes =
      listed ? resolve_axes(*listed, y.rank()) : axes_between(0, y.rank());
  const auto is_vast = [](int64_t pad) {
    return pad < -kLargestExactInteger || pad > kLargestExactInteger;
  };
  if (pads.size() != 2 * axes.size() || std::any_of(pads.begin(), pads.end(), is_vast)) {
    fail(ErrorKind::kBadFile, "the pads ", to_string(pads), " do not fit ", to_string(y.shape));
  }
  Shape before(y.rank(), 0);
  Shape after(y.rank(), 0);
  for (size_t i = 0; i < axes.size(); ++i) {
    // A negative pad cuts.
    const int axis = axes[i];
    before[axis] = std::max<int64_t>(pads[i], 0);
    after[axis] = std::max<int64_t>(pads[axes.size() + i], 0);
    const int64_t start = before[axis] - pads[i];
    y = sliced(context, y, axis, start,
               y.shape[axis] - start - (after[axis] - pads[axes.size() + i]));
  }

  const auto mode = context.attribute<std::string>("mode", "constant");
  if (mode == "constant") return context.set_output(padded_with(context, y, before, after));
  if ((mode != "edge" && mode != "reflect" && mode != "wrap") || y.size() == 0) {
    fail(ErrorKind::kBadFile, to_string(y.shape), " cannot be padded in the mode \"", mode, '"');
  }
  for (const int axis : axes) {
    if (before[axis] + after[axis] == 0) continue;
    context.require_room_for_tables(before[axis] + y.shape[axis] + after[axis]);
    Shape places;
    for (int64_t place = -before[axis]; place < y.shape[axis] + after[axis]; ++place) {
      places.push_back(repeated_place(mode, place, y.shape[axis]));
    }
    y = taken(context, y, axis, places);
  }
  context.set_output(y);
}

}  // namespace

std::span<const OperatorRule> slicing_rules() {
  static constexpr OperatorRule kRules[] = {
      {"Concat", lower_concat, RankRule::kOfFirstInput},
      {"Pad", lower_pad, RankRule::kOfFirstInput},
      {"Slice", lower_slice, RankRule::kOfFirstInput},
      {"Split", lower_split, RankRule::kOfFirstInput},
  };
  return kRules;
}

}  // namespace hone::core
