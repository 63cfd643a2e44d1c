// The geometry of convolution and pooling.
#pragma once

#include <cstdint>

namespace hone::kernels {

// A window that slides along one axis.
struct WindowAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad = 0;  // before the input; what is needed after it follows from `output`

  // Where a tap of an output lies in the input. Outside [0, input) it reads padding.
  [[nodiscard]] int64_t position(int64_t output_index, int64_t tap) const {
    return output_index * stride + tap * dilation - pad;
  }
  // The inputs that one window spans.
  [[nodiscard]] int64_t reach() const { return (size - 1) * dilation + 1; }
  [[nodiscard]] bool is_identity() const {
    return size == 1 && stride == 1 && pad == 0 && input == output;
  }
};

// Pooling is the case with as many groups and output channels as input channels.
struct ConvShape {
  int64_t batch = 1;
  int64_t input_channels = 1;
  int64_t output_channels = 1;
  int64_t groups = 1;
  WindowAxis height = {};
  WindowAxis width = {};

  [[nodiscard]] int64_t taps() const { return height.size * width.size; }
  [[nodiscard]] int64_t input_rows() const { return batch * height.input * width.input; }
  [[nodiscard]] int64_t output_rows() const { return batch * height.output * width.output; }
  [[nodiscard]] int64_t group_inputs() const { return input_channels / groups; }
  [[nodiscard]] int64_t group_outputs() const { return output_channels / groups; }
  [[nodiscard]] bool is_pointwise() const { return height.is_identity() && width.is_identity(); }
  [[nodiscard]] bool is_depthwise() const {
    return groups > 1 && groups == input_channels && groups == output_channels;
  }
  // Of the direct algorithm, in any one of the three directions.
  [[nodiscard]] double flops() const {
    return 2.0 * static_cast<double>(output_rows() * output_channels) *
           static_cast<double>(taps() * group_inputs());
  }
};

}  // namespace hone::kernels
