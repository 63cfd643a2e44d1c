// Kernels that are all staging, for work that found no other kernel to ride on.
#pragma once

#include <cstdint>

#include "kernels/tiled/image_kernel.h"
#include "kernels/tiled/machine.h"

namespace hone::kernels {

// From the input to the Sink.
ImageKernelPointer make_pass(int64_t rows, int64_t channels, const Machine& machine);

// The Sink gets a row for each sample: `factor` times the sum over its pixels of the input, or of
// the input times the other where there is one.
ImageKernelPointer make_sample_sums(int64_t batch, int64_t pixels, int64_t channels, float factor,
                                    const Machine& machine);

}  // namespace hone::kernels
