// Pooling, and reductions over whole axes.

#include <algorithm>
#include <functional>

#include "transforms/lowering/image.h"
#include "transforms/lowering/operator_table.h"

namespace hone::core {
namespace {

Window read_pooling_window(const Context& context, const Operand& x) {
  const Window window = read_window(context, x, context.attribute("kernel_shape", Shape{}));
  for (int axis = 0; axis < 2; ++axis) {
    if (std::max(window.pad_before[axis], window.pad_after[axis]) >= reach(window, axis)) {
      fail(ErrorKind::kBadFile, "the padding is as wide as the window");
    }
  }
  return window;
}

// ceil_mode adds a last window that overhangs the padding, unless it would start beyond the input.
Window with_overhang(const Context& context, Window window, const Operand& image) {
  if (!context.flag("ceil_mode")) return window;
  for (int axis = 0; axis < 2; ++axis) {
    const int64_t input_end = window.pad_before[axis] + image.shape[2 + axis];
    const int64_t room = input_end + window.pad_after[axis] - reach(window, axis);
    const int64_t last_start = round_up(std::max<int64_t>(room, 0), window.stride[axis]);
    if (last_start < input_end) window.pad_after[axis] += last_start - room;
  }
  return window;
}

void lower_max_pool(Context& context) {
  const Operand x = context.input(0);
  const Window window = read_pooling_window(context, x);
  const Operand image = as_image(context, x);
  const Operand y = context.apply(MaxPool{with_overhang(context, window, image)}, {image});
  context.set_output(from_image(context, y, x.rank()));
}

// For each output position along `axis`, the taps that its average counts. An overhang never does.
std::vector<int64_t> counted_taps(const Window& window, int axis, int64_t extent, int64_t positions,
                                  bool count_padding) {
  const int64_t low = count_padding ? -window.pad_before[axis] : 0;
  const int64_t high = count_padding ? extent + window.pad_after[axis] : extent;
  std::vector<int64_t> counts(positions);
  for (int64_t position = 0; position < positions; ++position) {
    const int64_t start = position * window.stride[axis] - window.pad_before[axis];
    const auto taps_before = [&](int64_t limit) {
      return std::min(divide_up(std::max<int64_t>(limit - start, 0), window.dilation[axis]),
                      window.size[axis]);
    };
    counts[position] = std::max<int64_t>(taps_before(high) - taps_before(low), 1);
  }
  return counts;
}

Operand average_of_windows(Context& context, const Operand& image, const Window& window) {
  const Operand sums = context.apply(SumPool{with_overhang(context, window, image)}, {image});
  const bool count_padding = context.flag("count_include_pad");
  const auto rows = counted_taps(window, 0, image.shape[2], sums.shape[2], count_padding);
  const auto columns = counted_taps(window, 1, image.shape[3], sums.shape[3], count_padding);
  std::vector<float> factors;
  for (const int64_t row : rows) {
    for (const int64_t column : columns) factors.push_back(1 / static_cast<float>(row * column));
  }
  if (std::adjacent_find(factors.begin(), factors.end(), std::not_equal_to()) == factors.end()) {
    return context.affine(sums, factors.front());
  }
  const Tensor table = Tensor::of_floats({1, 1, sums.shape[2], sums.shape[3]}, factors);
  return context.binary(BinaryFunction::kMultiply, sums, context.constant(table));
}

Operand mean(Context& context, const Operand& x, const std::vector<int>& axes) {
  if (!is_floating(x.type)) {
    fail(ErrorKind::kUnsupported, "a mean of ", to_string(x.type), " is not supported");
  }
  int64_t count = 1;
  for (const int axis : axes) count *= x.shape[axis];
  return context.sum(x, axes, 1 / static_cast<float>(count));
}

void lower_average_pool(Context& context) {
  const Operand x = context.input(0);
  const Window window = read_pooling_window(context, x);
  const Operand image = as_image(context, x);
  const Window global = {.size = {image.shape[2], image.shape[3]}, .stride = window.stride};
  const Operand y =
      window == global ? mean(context, image, {2, 3}) : average_of_windows(context, image, window);
  context.set_output(from_image(context, y, x.rank()));
}

void lower_global_average_pool(Context& context) {
  const Operand x = context.input(0);
  context.set_output(from_image(context, mean(context, as_image(context, x), {2, 3}), x.rank()));
}

void lower_reduce_mean(Context& context) {
  const Operand x = context.input(0);
  const Shape listed = context.integers_argument("axes", 1).value_or(Shape{});
  std::vector<bool> reduced(x.rank(), listed.empty() && !context.flag("noop_with_empty_axes"));
  for (const int64_t axis : listed) reduced[resolve_axis(axis, x.rank())] = true;

  std::vector<int> axes;
  Shape remaining;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (reduced[axis]) {
      axes.push_back(axis);
    } else {
      remaining.push_back(x.shape[axis]);
    }
  }
  const Operand y = mean(context, x, axes);
  context.set_output(context.flag("keepdims", true) ? y : context.reshape(y, remaining));
}

}  // namespace

std::span<const OperatorRule> pooling_rules() {
  static constexpr OperatorRule kRules[] = {
      {"AveragePool", lower_average_pool, RankRule::kOfFirstInput},
      {"GlobalAveragePool", lower_global_average_pool, RankRule::kOfFirstInput},
      {"MaxPool", lower_max_pool, RankRule::kOfFirstInput},
      {"ReduceMean", lower_reduce_mean, RankRule::kUnknown},
  };
  return kRules;
}

}  // namespace hone::core
