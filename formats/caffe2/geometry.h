// The windows of convolutions and pools, from any of Caffe2's spellings to ONNX's attributes.
//
// A list has three spellings: `kernel` for all axes, `kernels`, and `kernel_h` with `kernel_w`.
// They have to agree. The last has to be whole, since Caffe2's versions differ on what a part of it
// means.
#pragma once

#include <map>
#include <string>

#include "graph/model.h"

namespace hone::core::caffe2 {

using Attributes = std::map<std::string, Attribute>;

int spatial_axes(const Operator& op);

Attributes convolution_window(const Operator& op);
Attributes transposed_convolution_window(const Operator& op);
// Empty for a global pool.
Attributes pooling_window(const Operator& op);

}  // namespace hone::core::caffe2
