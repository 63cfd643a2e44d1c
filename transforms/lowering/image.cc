#include "transforms/lowering/image.h"

#include <algorithm>
#include <limits>

namespace hone::core {
namespace {

// Keeps the products of a window's numbers from overflowing.
constexpr int64_t kLargestWindowNumber = std::numeric_limits<int32_t>::max();

void check_numbers(const std::string& name, const Shape& numbers, int count, int64_t least) {
  const bool in_range = std::all_of(numbers.begin(), numbers.end(), [&](int64_t number) {
    return number >= least && number <= kLargestWindowNumber;
  });
  if (std::ssize(numbers) != count || !in_range) {
    fail(ErrorKind::kBadFile, name, " is ", to_string(numbers), ", and has to be ", count,
         " numbers from ", least, " to ", kLargestWindowNumber);
  }
}

Shape read_numbers(const Context& context, const std::string& name, int count, int64_t least) {
  Shape numbers = context.attribute(name, Shape(count, least));
  check_numbers(name, numbers, count, least);
  return numbers;
}

// Pads so that the output has ceil(extent / stride) positions.
void pad_to_same(Window& window, int axis, int64_t extent, bool odd_one_after) {
  const int64_t last_start = (divide_up(extent, window.stride[axis]) - 1) * window.stride[axis];
  const int64_t total = std::max<int64_t>(last_start + reach(window, axis) - extent, 0);
  window.pad_before[axis] = odd_one_after ? total / 2 : total - total / 2;
  window.pad_after[axis] = total - window.pad_before[axis];
}

}  // namespace

Operand as_image(Context& context, const Operand& x) {
  if (x.rank() < 2 || x.rank() > 4) {
    fail(ErrorKind::kUnsupported, to_string(x.shape), " has to have 2 to 4 axes");
  }
  context.forbid_batch_on(x, {1, 2, 3});
  Shape shape = x.shape;
  shape.insert(shape.begin() + 2, 4 - x.rank(), 1);
  return context.reshape(x, std::move(shape));
}

Operand from_image(Context& context, const Operand& image, int rank) {
  Shape shape = image.shape;
  shape.erase(shape.begin() + 2, shape.begin() + 2 + (4 - rank));
  return context.reshape(image, std::move(shape));
}

Operand per_channel(Context& context, const Operand& vector, int64_t channels) {
  if (vector.size() != channels) {
    fail(ErrorKind::kInvalidArgument, to_string(vector.shape), " is not one value for each of ",
         channels, " channels");
  }
  if (vector.batch) context.fail_mixing_samples();
  return context.reshape(vector, {1, channels, 1, 1});
}

Window read_window(const Context& context, const Operand& x, const Shape& size) {
  const int axes = x.rank() - 2;
  if (axes != 1 && axes != 2) {
    fail(ErrorKind::kUnsupported, to_string(x.shape), " has to have one or two spatial axes");
  }
  check_numbers("the window's size", size, axes, 1);
  const Shape strides = read_numbers(context, "strides", axes, 1);
  const Shape dilations = read_numbers(context, "dilations", axes, 1);
  const Shape pads = read_numbers(context, "pads", 2 * axes, 0);
  const auto auto_pad = context.attribute<std::string>("auto_pad", "NOTSET");

  Window window;
  for (int i = 0; i < axes; ++i) {
    const int axis = 2 - axes + i;
    window.size[axis] = size[i];
    window.stride[axis] = strides[i];
    window.dilation[axis] = dilations[i];
    if (auto_pad == "NOTSET" || auto_pad.empty()) {
      window.pad_before[axis] = pads[i];
      window.pad_after[axis] = pads[axes + i];
    } else if (auto_pad == "SAME_UPPER" || auto_pad == "SAME_LOWER") {
      pad_to_same(window, axis, x.shape[2 + i], auto_pad == "SAME_UPPER");
    } else if (auto_pad != "VALID") {
      fail(ErrorKind::kBadFile, "auto_pad \"", auto_pad, "\" is not one of ONNX's");
    }
  }
  return window;
}

int64_t reach(const Window& window, int axis) {
  return (window.size[axis] - 1) * window.dilation[axis] + 1;
}

}  // namespace hone::core
