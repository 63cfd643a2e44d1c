// The algorithms that convolution.cc chooses from.
#pragma once

#include "kernels/tiled/image_kernel.h"
#include "kernels/tiled/machine.h"
#include "kernels/tiled/walk.h"

namespace hone::kernels {

// Any shape, with a filter that is dense within bands (bands.h).
ImageKernelPointer make_direct(const ConvShape& shape, Direction direction, const Machine& machine);
// A pointwise one can give the data's gradient too.
ImageKernelPointer make_direct_filter_gradient(const ConvShape& shape, bool with_data_gradient,
                                               const Machine& machine);
// Lets one of these two take the filter as it is stored.
ImageKernelPointer with_banded_filter(ImageKernelPointer direct, const ConvShape& shape,
                                      Results results);

// One group of 3x3 or 5x5 at stride 1.
ImageKernelPointer make_winograd(const ConvShape& shape, Direction direction,
                                 const Machine& machine);
ImageKernelPointer make_winograd_filter_gradient(const ConvShape& shape, const Machine& machine);

ImageKernelPointer make_depthwise(const ConvShape& shape, Results results, const Machine& machine);

}  // namespace hone::kernels
