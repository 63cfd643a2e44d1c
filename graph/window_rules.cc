#include "graph/window_rules.h"

#include "graph/limits.h"

namespace hone::core {

ShapeChecks::Shapes WindowRules::operator()(const Conv& conv) const {
  require_images(2);
  return {convolved(conv, in_[0], in_[1])};
}

ShapeChecks::Shapes WindowRules::operator()(const ConvDataGrad& grad) const {
  require_images(2);
  require_groups(grad.conv, in_[1][0]);
  const int64_t channels = element_count(Shape{in_[1][1], grad.conv.groups});
  const Shape x = {in_[0][0], channels, grad.input_extent[0], grad.input_extent[1]};
  require_shape(0, convolved(grad.conv, x, in_[1]));
  return {x};
}

ShapeChecks::Shapes WindowRules::operator()(const ConvFilterGrad& grad) const {
  require_images(2);
  require_groups(grad.conv, in_[0][1]);
  const auto [rows, columns] = grad.conv.window.size;
  const Shape filter = {in_[1][1], in_[0][1] / grad.conv.groups, rows, columns};
  require_shape(1, convolved(grad.conv, in_[0], filter));
  return {filter};
}

ShapeChecks::Shapes WindowRules::operator()(const MaxPool& pool) const {
  require_images(1);
  const Window& window = pool.window;
  const Shape y = slid(window, in_[0]);
  for (int axis = 0; axis < 2; ++axis) {
    const int64_t first_end = (window.size[axis] - 1) * window.dilation[axis];
    const int64_t last_start = (y[2 + axis] - 1) * window.stride[axis];
    require(first_end >= window.pad_before[axis] &&
                last_start < window.pad_before[axis] + in_[0][2 + axis],
            "a window lies wholly in the padding");
  }
  return {y, y};
}

ShapeChecks::Shapes WindowRules::operator()(const MaxPoolGrad& grad) const {
  require_images(2);
  require_shape(1, in_[0]);
  return {pool_input(grad.window, grad.input_extent)};
}

ShapeChecks::Shapes WindowRules::operator()(const SumPool& pool) const {
  require_images(1);
  return {slid(pool.window, in_[0])};
}

ShapeChecks::Shapes WindowRules::operator()(const SumPoolGrad& grad) const {
  require_images(1);
  return {pool_input(grad.window, grad.input_extent)};
}

void WindowRules::require_groups(const Conv& conv, int64_t channels) const {
  require(conv.groups >= 1 && channels % conv.groups == 0, channels,
          " channels do not divide into ", conv.groups, " groups");
}

Shape WindowRules::slid(const Window& window, Shape x) const {
  constexpr int64_t kLimit = limits::kWindowNumber.most;
  check_size(x);
  Window::Pair padded;
  for (int axis = 0; axis < 2; ++axis) {
    for (const auto& pair : {window.size, window.stride, window.dilation}) {
      require(pair[axis] >= 1 && pair[axis] <= kLimit, "a window's size, stride or dilation of ",
              pair[axis], " is out of range");
    }
    for (const auto& pair : {window.pad_before, window.pad_after}) {
      require(pair[axis] >= 0 && pair[axis] <= kLimit, "padding of ", pair[axis],
              " is out of range");
    }
    padded[axis] = x[2 + axis] + window.pad_before[axis] + window.pad_after[axis];
    x[2 + axis] = window.output_extent(axis, x[2 + axis]);
    require(x[2 + axis] > 0, "the window ", to_string(window.size),
            " is larger than the padded input");
  }
  check_size(padded);
  return x;
}

Shape WindowRules::convolved(const Conv& conv, const Shape& x, const Shape& filter) const {
  require_groups(conv, x[1]);
  require_groups(conv, filter[0]);
  require(filter[1] == x[1] / conv.groups, "the filter takes ", filter[1],
          " channels a group, but the input has ", x[1] / conv.groups);
  require(Window::Pair{filter[2], filter[3]} == conv.window.size,
          "the filter is not of the window's size ", to_string(conv.window.size));
  Shape y = slid(conv.window, x);
  y[1] = filter[0];
  return y;
}

Shape WindowRules::pool_input(const Window& window, Window::Pair extent) const {
  Shape x = {in_[0][0], in_[0][1], extent[0], extent[1]};
  require_shape(0, slid(window, x));
  return x;
}

}  // namespace hone::core
