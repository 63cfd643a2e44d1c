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

// The window of `size` over `x`, from the attributes strides, dilations, pads and auto_pad. Fails
// unless `x` has one or two spatial axes, and `size` as many.
Window read_window(const Context& context, const Operand& x, const Shape& size);

// The input positions from a window's first tap to its last.
int64_t reach(const Window& window, int axis);

}  // namespace hone::core
