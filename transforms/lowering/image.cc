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

std::vector<Window> read_slides(const Context& context, const Operand& x, const Shape& size) {
  const int axes = x.rank() - 2;
  if (axes < 1) fail(ErrorKind::kInvalidArgument, to_string(x.shape), " has no spatial axis");
  check_numbers("the window's size", size, axes, 1);
  const Shape strides = read_numbers(context, "strides", axes, 1);
  const Shape dilations = read_numbers(context, "dilations", axes, 1);
  const Shape pads = read_numbers(context, "pads", 2 * axes, 0);
  const auto auto_pad = context.attribute<std::string>("auto_pad", "NOTSET");

  std::vector<Window> slides;
  for (int i = 0; i < axes; ++i) {
    Window slide = {.size = {1, size[i]}, .stride = {1, strides[i]}, .dilation = {1, dilations[i]}};
    if (auto_pad == "NOTSET" || auto_pad.empty()) {
      slide.pad_before[1] = pads[i];
      slide.pad_after[1] = pads[axes + i];
    } else if (auto_pad == "SAME_UPPER" || auto_pad == "SAME_LOWER") {
      pad_to_same(slide, 1, x.shape[2 + i], auto_pad == "SAME_UPPER");
    } else if (auto_pad != "VALID") {
      fail(ErrorKind::kBadFile, "auto_pad \"", auto_pad, "\" is not one of ONNX's");
    }
    slides.push_back(slide);
  }
  return slides;
}

Window crossed(const Window& height, Window width) {
  for (const auto field : {&Window::size, &Window::stride, &Window::dilation, &Window::pad_before,
                           &Window::pad_after}) {
    (width.*field)[0] = (height.*field)[1];
  }
  return width;
}

Window read_window(const Context& context, const Operand& x, const Shape& size) {
  if (x.rank() != 3 && x.rank() != 4) {
    fail(ErrorKind::kUnsupported, to_string(x.shape), " has to have one or two spatial axes");
  }
  const std::vector<Window> slides = read_slides(context, x, size);
  return slides.size() == 1 ? slides[0] : crossed(slides[0], slides[1]);
}

Shape read_numbers(const Context& context, const std::string& name, int count, int64_t least) {
  Shape numbers = context.attribute(name, Shape(count, least));
  check_numbers(name, numbers, count, least);
  return numbers;
}

int64_t reach(const Window& window, int axis) {
  return (window.size[axis] - 1) * window.dilation[axis] + 1;
}

}  // namespace hone::core
