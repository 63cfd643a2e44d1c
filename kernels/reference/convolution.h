// Convolution as Caffe does it: for each sample and group, the windows are unrolled into the
// columns of a matrix (im2col), which the filter then multiplies. Images are [N][C][H][W], and
// filters are [K][C / groups][R][S].
#pragma once

#include <cstdint>

#include "kernels/window.h"

namespace hone::kernels::reference {

// The floats of `scratch`, in any of the three directions.
int64_t convolution_scratch(const ConvShape& shape);

void convolution(const ConvShape& shape, const float* x, const float* filter, float* y,
                 float* scratch);
void convolution_data_grad(const ConvShape& shape, const float* dy, const float* filter, float* dx,
                           float* scratch);
void convolution_filter_grad(const ConvShape& shape, const float* x, const float* dy,
                             float* dfilter, float* scratch);

}  // namespace hone::kernels::reference
