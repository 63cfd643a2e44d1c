// Pooling over windows.

#include <algorithm>
#include <functional>

#include "transforms/lowering/compose.h"
#include "transforms/lowering/image.h"
#include "transforms/lowering/operator_table.h"

namespace hone::core {
namespace {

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

// Large windows at a small stride take their lines first, and then their columns. That finds the
// same first largest element, in fewer comparisons.
Operand largest_of_windows(Context& context, const Operand& image, const Window& given) {
  constexpr int64_t kTapsPerPass = 12;  // what one more pass over memory costs
  const Window window = with_overhang(context, given, image);
  const auto [height, width] = window.size;
  if (height * width <= width * window.stride[0] + height + kTapsPerPass)
    return context.apply(MaxPool{window}, {image});
  const auto along = [&](int axis) {
    Window part;
    for (const auto field : {&Window::size, &Window::stride, &Window::dilation, &Window::pad_before,
                             &Window::pad_after}) {
      (part.*field)[axis] = (window.*field)[axis];
    }
    return MaxPool{part};
  };
  return context.apply(along(0), {context.apply(along(1), {image})});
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
  if (window == Window{.size = {image.shape[2], image.shape[3]}, .stride = window.stride}) {
    return context.sum(image, {2, 3}, 1 / static_cast<float>(image.shape[2] * image.shape[3]));
  }
  const Window overhanging = with_overhang(context, window, image);
  const Operand sums = context.apply(SumPool{overhanging}, {image});
  const bool count_padding = context.flag("count_include_pad");
  if (window.pad_before == Window::Pair{} && overhanging.pad_after == Window::Pair{}) {
    return context.affine(sums, 1 / static_cast<float>(element_count(window.size)));
  }
  context.require_room_for_tables(sums.shape[2] * sums.shape[3]);
  const auto rows = counted_taps(window, 0, image.shape[2], sums.shape[2], count_padding);
  const auto columns = counted_taps(window, 1, image.shape[3], sums.shape[3], count_padding);
  std::vector<float> factors;
  for (const int64_t row : rows) {
    for (const int64_t column : columns) factors.push_back(1 / static_cast<float>(row * column));
  }
  // It counts against the limit even where it turns out to be uniform.
  const Operand table = context.table({1, 1, sums.shape[2], sums.shape[3]}, factors);
  if (std::adjacent_find(factors.begin(), factors.end(), std::not_equal_to()) == factors.end()) {
    return context.affine(sums, factors.front());
  }
  return context.binary(BinaryFunction::kMultiply, sums, table);
}

// Pools the last two axes at once, and then each further spatial axis by itself.
Operand pooled(Context& context, Operand (*pool)(Context&, const Operand&, const Window&)) {
  Operand x = context.input(0);
  const std::vector<Window> slides =
      read_slides(context, x, context.attribute("kernel_shape", Shape{}));
  for (const Window& slide : slides) {
    if (std::max(slide.pad_before[1], slide.pad_after[1]) >= reach(slide, 1)) {
      fail(ErrorKind::kBadFile, "the padding is as wide as the window");
    }
  }
  if (slides.size() == 1)
    return from_image(context, pool(context, as_image(context, x), slides[0]), 3);

  context.forbid_batch_on(x, axes_between(1, x.rank()));
  for (int axis = x.rank() - 2; axis >= 2; --axis) {
    const bool pair = axis == x.rank() - 2;
    const Operand image = merged(context, merged(context, x, axis + 1, x.rank()), 1, axis);
    const Operand y =
        pool(context, image, crossed(slides[axis - 2], pair ? slides.back() : Window{}));
    Shape shape = x.shape;
    shape[axis] = y.shape[2];
    if (pair) shape.back() = y.shape[3];
    x = context.reshape(y, std::move(shape));
  }
  return x;
}

// The place of each window's largest element in the flattened input.
Operand winning_places(Context& context) {
  const Operand x = context.input(0);
  const Operand image = as_image(context, x);
  if (x.batch) context.fail_mixing_samples();
  const Window window = with_overhang(
      context, read_window(context, x, context.attribute("kernel_shape", Shape{})), image);
  const Operand winners = context.apply_all(MaxPool{window}, {image})[1];
  const int64_t height = image.shape[2];
  const int64_t width = image.shape[3];
  const Window::Pair step =
      context.flag("storage_order") ? Window::Pair{1, height} : Window::Pair{width, 1};
  if (x.size() > kLargestExactInteger) {
    fail(ErrorKind::kUnsupported, "the indices into ", to_string(x.shape), " would not be exact");
  }

  context.require_room_for_tables(element_count(window.size) + winners.size());
  std::vector<float> taps;
  for (int64_t row = 0; row < window.size[0]; ++row) {
    for (int64_t column = 0; column < window.size[1]; ++column) {
      taps.push_back(static_cast<float>(row * window.dilation[0] * step[0] +
                                        column * window.dilation[1] * step[1]));
    }
  }
  std::vector<float> corners;
  for (int64_t plane = 0; plane < image.shape[0] * image.shape[1]; ++plane) {
    for (int64_t row = 0; row < winners.shape[2]; ++row) {
      for (int64_t column = 0; column < winners.shape[3]; ++column) {
        corners.push_back(static_cast<float>(
            plane * height * width + (row * window.stride[0] - window.pad_before[0]) * step[0] +
            (column * window.stride[1] - window.pad_before[1]) * step[1]));
      }
    }
  }
  const Operand offsets =
      gathered(context, table_along(context, 1, 0, taps), 0, merged(context, winners, 0, 4));
  const Operand places =
      context.binary(BinaryFunction::kAdd, offsets, table_along(context, 1, 0, corners));
  return as_type(from_image(context, context.reshape(places, winners.shape), x.rank()),
                 DataType::kInt64);
}

void lower_max_pool(Context& context) {
  context.set_output(pooled(context, largest_of_windows));
  if (context.output_is_read(1)) context.set_output(winning_places(context), 1);
}

void lower_average_pool(Context& context) {
  context.set_output(pooled(context, average_of_windows));
}

}  // namespace

std::span<const OperatorRule> pooling_rules() {
  static constexpr OperatorRule kRules[] = {
      {"AveragePool", lower_average_pool, RankRule::kOfFirstInput},
      {"MaxPool", lower_max_pool, RankRule::kOfFirstInput},
  };
  return kRules;
}

}  // namespace hone::core
