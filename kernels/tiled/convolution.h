// Convolution, FC included, by the algorithm that suits the shape and the machine.
#pragma once

#include "kernels/tiled/image_kernel.h"
#include "kernels/tiled/machine.h"
#include "kernels/tiled/patch.h"
#include "kernels/window.h"

namespace hone::kernels {

ImageKernelPointer make_convolution(const ConvShape& shape, Results results,
                                    const Machine& machine);

// Whether Results::kBothGradients is on offer.
inline bool gradients_share_a_visit(const ConvShape& shape) {
  return shape.is_depthwise() || (shape.is_pointwise() && shape.groups == 1);
}

// Whether a depthwise convolution can compute a pointwise one on the way. Longer lines are cut into
// patches, each of which would compute them whole.
inline bool can_expand(const ConvShape& shape) {
  return shape.is_depthwise() && shape.width.output <= Patches::kWholeLine;
}

// The depthwise convolution of the input's matrix, of `inputs` channels, times Operands::expansion.
ImageKernelPointer make_expanding_depthwise(const ConvShape& shape, int64_t inputs,
                                            const Machine& machine);

// A stem has so few input channels that blocks would be mostly padding.
inline bool is_stem(const ConvShape& shape) {
  return shape.groups == 1 && shape.input_channels <= kBlock / 2 && shape.taps() > 1;
}

// The output or the filter's gradient, from Operands::strided_x. Its Source may scale and shift,
// and have a kAffine activation.
ImageKernelPointer make_stem(const ConvShape& shape, Results results, const Machine& machine);

}  // namespace hone::kernels
