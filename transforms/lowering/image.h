// What convolution, pooling and batch norm share: their primitives take [N, C, H, W], and ONNX also
// allows fewer spatial axes. A 1-D signal is an image of height 1.
#pragma once

#include "transforms/lowering/context.h"

namespace hone::core {

// [N, C], [N, C, W] or [N, C, H, W] as [N, C, H, W]. The samples have to lie along N.
Operand as_image(Context& context, const Operand& x);

// The reverse, for the result of an operator whose input had this rank.
Operand from_image(Context& context, const Operand& image, int rank);

// A vector of one value for each channel, as [1, C, 1, 1].
Operand per_channel(Context& context, const Operand& vector, int64_t channels);

// How a window of `size` slides along each spatial axis of `x`, from the attributes strides,
// dilations, pads and auto_pad. Each is a Window of height 1.
std::vector<Window> read_slides(const Context& context, const Operand& x, const Shape& size);

// The window that slides down as `height` does across.
Window crossed(const Window& height, Window width);

// The slides as one window. Fails unless `x` has one or two spatial axes.
Window read_window(const Context& context, const Operand& x, const Shape& size);

// A list of `count` numbers, each `least` by default. Fails where one is less, or vast.
Shape read_numbers(const Context& context, const std::string& name, int count, int64_t least);

// The input positions from a window's first tap to its last.
int64_t reach(const Window& window, int axis);

}  // namespace hone::core
