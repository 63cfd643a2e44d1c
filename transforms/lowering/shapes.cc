// Constants, shapes, and tensors that are made to a shape.

#include <algorithm>
#include <cmath>

#include "transforms/inline_constants.h"
#include "transforms/lowering/compose.h"
#include "transforms/lowering/operator_table.h"

namespace hone::core {
namespace {

void lower_constant(Context& context) {
  const std::optional<Tensor> value = constant_value(context.op());
  if (!value) fail(ErrorKind::kUnsupported, "its value is not a dense tensor of numbers");
  context.set_output(context.constant(*value));
}

void lower_shape(Context& context) {
  const Operand x = context.input(0);
  const auto bound = [&](const char* name, int64_t fallback) {
    const int64_t axis = context.attribute(name, fallback);
    return std::clamp<int64_t>(axis < 0 ? axis + x.rank() : axis, 0, x.rank());
  };
  const int64_t start = bound("start", 0);
  context.set_output(sliced(context, context.extents_of(x), 0, start,
                            std::max(bound("end", x.rank()), start) - start));
}

void lower_size(Context& context) {
  const Operand extents = context.extents_of(context.input(0));
  Operand size = as_type(context.scalar(1), DataType::kInt64);
  for (int64_t axis = 0; axis < extents.size(); ++axis) {
    size = context.binary(BinaryFunction::kMultiply, size, sliced(context, extents, 0, axis, 1));
  }
  context.set_output(context.reshape(size, {}));
}

// The result counts the samples if the numbers that it was made to do.
Operand made_to(Context& context, Operand y, size_t index) {
  y.counts_samples |= context.input(index).counts_samples;
  return y;
}

void lower_constant_of_shape(Context& context) {
  const std::optional<Tensor> value = context.op().find<Tensor>("value");
  const Operand element = value ? context.reshape(context.constant(*value), {}) : context.scalar(0);
  context.set_output(
      made_to(context, expanded(context, element, context.known_input(0).to_integers()), 0));
}

void lower_range(Context& context) {
  const auto argument = [&](size_t index) -> double {
    return context.float_argument("", index).value_or(0);
  };
  const double start = argument(0);
  const double step = argument(2);
  const double count = std::max(std::ceil((argument(1) - start) / step), 0.0);
  if (!(count <= kLargestExactInteger)) {
    fail(ErrorKind::kUnsupported, "it counts more than ", kLargestExactInteger, " steps of ", step);
  }
  std::vector<float> numbers(static_cast<size_t>(count));
  for (size_t i = 0; i < numbers.size(); ++i)
    numbers[i] = static_cast<float>(start + static_cast<double>(i) * step);
  context.set_output(
      made_to(context, as_type(table_along(context, 1, 0, numbers), context.input(0).type), 1));
}

void lower_expand(Context& context) {
  Shape shape = context.known_input(1).to_integers();
  const Operand x = context.with_rank(context.input(0), static_cast<int>(shape.size()));
  // The batch's axis may be named at the file's extent, and cannot be broadcast.
  if (const int axis = x.batch ? x.batch->axis - x.rank() + static_cast<int>(shape.size()) : -1;
      axis >= 0) {
    const int64_t in_file = context.known_input(1, AtBatch::kInFile).to_integers()[axis];
    const bool follows = context.input(1).counts_samples && shape[axis] == x.shape[x.batch->axis];
    if (in_file != 1 && in_file != context.shape_in_file(x)[x.batch->axis] && !follows)
      context.fail_mixing_samples();
    shape[axis] = 1;
  }
  context.set_output(made_to(context, expanded(context, x, shape), 1));
}

void lower_tile(Context& context) {
  Operand y = context.input(0);
  const Shape repeats = context.known_input(1).to_integers();
  if (std::ssize(repeats) != y.rank()) {
    fail(ErrorKind::kInvalidArgument, "the repeats ", to_string(repeats), " do not fit ",
         to_string(y.shape));
  }
  for (int axis = 0; axis < y.rank(); ++axis) {
    if (repeats[axis] == 1) continue;
    context.forbid_batch_on(y, {axis});
    Shape shape(y.rank() + 1, 1);
    shape[axis] = repeats[axis];
    y = merged(context, expanded(context, with_axis(y, axis), shape), axis, axis + 2);
  }
  context.set_output(made_to(context, y, 1));
}

}  // namespace

std::span<const OperatorRule> shape_rules() {
  static constexpr OperatorRule kRules[] = {
      {"Constant", lower_constant, RankRule::kUnknown},
      {"ConstantOfShape", lower_constant_of_shape, RankRule::kUnknown},
      {"Expand", lower_expand, RankRule::kUnknown},
      {"Range", lower_range, RankRule::kUnknown},
      {"Shape", lower_shape, RankRule::kUnknown},
      {"Size", lower_size, RankRule::kUnknown},
      {"Tile", lower_tile, RankRule::kOfFirstInput},
  };
  return kRules;
}

}  // namespace hone::core
