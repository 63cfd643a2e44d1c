#pragma once

#include "kernels/tiled/image_kernel.h"
#include "kernels/tiled/machine.h"
#include "kernels/tiled/walk.h"

namespace hone::kernels {

ImageKernelPointer make_max_pool(const ConvShape& shape, Direction direction,
                                 const Machine& machine);
ImageKernelPointer make_sum_pool(const ConvShape& shape, Direction direction,
                                 const Machine& machine);

}  // namespace hone::kernels
