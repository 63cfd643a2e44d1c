// Reductions over whole axes. Each function here keeps them, with extent 1.

#include <algorithm>
#include <limits>
#include <utility>

#include "transforms/lowering/compose.h"
#include "transforms/lowering/image.h"
#include "transforms/lowering/operator_table.h"

namespace hone::core {
namespace {

using Axes = std::vector<int>;  // ascending
using Reduction = Operand (*)(Context&, const Operand&, const Axes&);

Shape with_ones_at(Shape shape, const Axes& axes) {
  for (const int axis : axes) shape[axis] = 1;
  return shape;
}

int64_t count_along(const Operand& x, const Axes& axes) {
  int64_t count = 1;
  for (const int axis : axes) count *= x.shape[axis];
  return count;
}

// x as [1, results, 1, the elements of each].
Operand in_rows(Builder& builder, const Operand& x, const Axes& axes) {
  builder.forbid_batch_on(x, axes);
  Order order = axes_between(0, x.rank());
  std::stable_partition(order.begin(), order.end(), [&](int axis) {
    return !std::binary_search(axes.begin(), axes.end(), axis);
  });
  return builder.reshape(builder.transpose(untraced(x), std::move(order)),
                         {1, element_count(with_ones_at(x.shape, axes)), 1, count_along(x, axes)});
}

// One result for each row, as a reduction of x.
Operand from_rows(const Operand& results, Operand x, const Axes& axes) {
  x.stored = results.stored;
  x.shape = with_ones_at(std::move(x.shape), axes);
  return x;
}

// The largest elements, and the first place of each.
std::pair<Operand, Operand> largest_and_place(Builder& builder, const Operand& x,
                                              const Axes& axes) {
  builder.forbid_batch_on(x, axes);
  const Operand image = x.rank() == 4 && axes == Axes{2, 3} ? x : in_rows(builder, x, axes);
  const auto results =
      builder.apply_all(MaxPool{{.size = {image.shape[2], image.shape[3]}}}, {image});
  return {from_rows(results[0], x, axes), from_rows(results[1], x, axes)};
}

Operand sum_of(Context& context, const Operand& x, const Axes& axes) {
  return context.sum(x, axes, 1);
}

Operand mean_of(Context& context, const Operand& x, const Axes& axes) {
  const auto count = static_cast<float>(count_along(x, axes));
  if (is_floating(x.type)) return context.sum(x, axes, 1 / count);
  return truncated(context, context.binary(BinaryFunction::kDivide, sum_of(context, x, axes),
                                           context.scalar(count)));
}

Operand largest_of(Context& context, const Operand& x, const Axes& axes) {
  if (x.size() == 0) return context.affine(sum_of(context, x, axes), 1, -kUnbounded);
  constexpr int64_t kLargestWindow = 1 << 16;  // a kernel lists each of its taps
  if (axes.size() > 1 && count_along(x, axes) > kLargestWindow) {
    return largest_of(context, largest_of(context, x, {axes.back()}),
                      {axes.begin(), axes.end() - 1});
  }
  return largest_and_place(context, x, axes).first;
}

Operand smallest_of(Context& context, const Operand& x, const Axes& axes) {
  return negated(context, largest_of(context, negated(context, x), axes));
}

// By halves, so that the gradient divides by nothing.
Operand product_of(Context& context, const Operand& x, const Axes& axes) {
  if (x.size() == 0) return context.affine(sum_of(context, x, axes), 1, 1);
  Operand rows = in_rows(context, x, axes);
  while (rows.shape[3] > 1) {
    const int64_t half = rows.shape[3] / 2;
    const Operand pairs =
        context.binary(BinaryFunction::kMultiply, sliced(context, rows, 3, 0, half),
                       sliced(context, rows, 3, half, half));
    rows = joined(context, {pairs, sliced(context, rows, 3, 2 * half, rows.shape[3] % 2)}, 3);
  }
  return from_rows(rows, x, axes);
}

Operand squares_of(Context& context, const Operand& x, const Axes& axes) {
  return sum_of(context, context.binary(BinaryFunction::kMultiply, x, x), axes);
}

Operand l1_norm_of(Context& context, const Operand& x, const Axes& axes) {
  return sum_of(context, magnitude(context, x), axes);
}

// The clip gives a vector of zeros the gradient 0, as in PyTorch.
Operand l2_norm_of(Context& context, const Operand& x, const Axes& axes) {
  const Operand squares = squares_of(context, x, axes);
  const Operand positive = clipped(context, squares, std::numeric_limits<float>::min(), kUnbounded);
  const Operand norm = context.binary(BinaryFunction::kMask,
                                      context.unary({UnaryFunction::kSqrt}, positive), squares);
  return is_floating(x.type) ? norm : truncated(context, norm);
}

Operand log_sum_of(Context& context, const Operand& x, const Axes& axes) {
  return context.unary({UnaryFunction::kLog}, sum_of(context, x, axes));
}

Operand log_sum_exp_of(Context& context, const Operand& x, const Axes& axes) {
  constexpr float kLargest = std::numeric_limits<float>::max();
  const Operand shift = clipped(context, largest_of(context, x, axes), -kLargest, kLargest);
  const Operand powers =
      context.unary({UnaryFunction::kExp}, context.binary(BinaryFunction::kSubtract, x, shift));
  return context.binary(BinaryFunction::kAdd, log_sum_of(context, powers, axes), shift);
}

void set_reduced_output(Context& context, const Operand& y, const Axes& axes) {
  Shape remaining = y.shape;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis)
    remaining.erase(remaining.begin() + *axis);
  context.set_output(context.flag("keepdims", true) ? y : context.reshape(y, remaining));
}

template <Reduction kReduction>
void lower_reduction(Context& context) {
  const Operand x = context.input(0);
  Axes axes = resolve_axes(context.integers_argument("axes", 1).value_or(Shape{}), x.rank());
  std::sort(axes.begin(), axes.end());
  if (axes.empty() && !context.flag("noop_with_empty_axes")) axes = axes_between(0, x.rank());
  set_reduced_output(context, kReduction(context, x, axes), axes);
}

template <Reduction kReduction>
void lower_global_pool(Context& context) {
  const Operand x = context.input(0);
  if (x.rank() < 2 || x.rank() > 4)
    return context.set_output(kReduction(context, x, axes_between(2, x.rank())));
  context.set_output(
      from_image(context, kReduction(context, as_image(context, x), {2, 3}), x.rank()));
}

template <bool kSmallest>
void lower_arg_max(Context& context) {
  const Operand x = kSmallest ? negated(context, context.input(0)) : context.input(0);
  const int axis = resolve_axis(context.attribute<int64_t>("axis", 0), x.rank());
  const int64_t last = x.shape[axis] - 1;
  const bool backwards = context.flag("select_last_index");
  Operand place = largest_and_place(
                      context, backwards ? sliced(context, x, axis, last, last + 1, -1) : x, {axis})
                      .second;
  if (backwards) place = context.affine(place, -1, static_cast<float>(last));
  set_reduced_output(context, as_type(place, DataType::kInt64), {axis});
}

void lower_lp_norm(Context& context) {
  const Operand x = context.input(0);
  const int axis = resolve_axis(context.attribute<int64_t>("axis", -1), x.rank());
  const Operand norm =
      (context.attribute<int64_t>("p", 2) == 1 ? l1_norm_of : l2_norm_of)(context, x, {axis});
  context.set_output(
      context.binary(BinaryFunction::kDivide, x,
                     clipped(context, norm, std::numeric_limits<float>::min(), kUnbounded)));
}

// Adds the tensor to itself at doubling distances.
void lower_cum_sum(Context& context) {
  Operand y = context.input(0);
  const int axis = resolve_axis(context.known_integer(1), y.rank());
  const int64_t extent = y.shape[axis];
  const bool reverse = context.flag("reverse");
  const auto shifted = [&](int64_t distance) {
    const int64_t back = reverse ? distance : 0;
    return padded(context, sliced(context, y, axis, back, extent - distance), axis, distance - back,
                  back);
  };
  if (context.flag("exclusive") && extent > 0) y = shifted(1);
  for (int64_t distance = 1; distance < extent; distance *= 2)
    y = context.binary(BinaryFunction::kAdd, y, shifted(distance));
  context.set_output(y);
}

}  // namespace

std::span<const OperatorRule> reduction_rules() {
  static constexpr OperatorRule kRules[] = {
      {"ArgMax", lower_arg_max<false>, RankRule::kUnknown},
      {"ArgMin", lower_arg_max<true>, RankRule::kUnknown},
      {"CumSum", lower_cum_sum, RankRule::kOfFirstInput},
      {"GlobalAveragePool", lower_global_pool<mean_of>, RankRule::kOfFirstInput},
      {"GlobalMaxPool", lower_global_pool<largest_of>, RankRule::kOfFirstInput},
      {"LpNormalization", lower_lp_norm, RankRule::kOfFirstInput},
      {"ReduceL1", lower_reduction<l1_norm_of>, RankRule::kUnknown},
      {"ReduceL2", lower_reduction<l2_norm_of>, RankRule::kUnknown},
      {"ReduceLogSum", lower_reduction<log_sum_of>, RankRule::kUnknown},
      {"ReduceLogSumExp", lower_reduction<log_sum_exp_of>, RankRule::kUnknown},
      {"ReduceMax", lower_reduction<largest_of>, RankRule::kUnknown},
      {"ReduceMean", lower_reduction<mean_of>, RankRule::kUnknown},
      {"ReduceMin", lower_reduction<smallest_of>, RankRule::kUnknown},
      {"ReduceProd", lower_reduction<product_of>, RankRule::kUnknown},
      {"ReduceSum", lower_reduction<sum_of>, RankRule::kUnknown},
      {"ReduceSumSquare", lower_reduction<squares_of>, RankRule::kUnknown},
  };
  return kRules;
}

}  // namespace hone::core
