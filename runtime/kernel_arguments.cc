#include "runtime/kernel_arguments.h"

#include <algorithm>
#include <bit>
#include <iomanip>

#include "graph/error.h"

namespace hone::core {

// The graph and the kernels may not include each other, so each has these enumerations, in the same
// order. The table of kernel cases runs every one of them.
kernels::Unary kernel_argument(const Unary& unary) {
  return {static_cast<kernels::UnaryFunction>(unary.function), unary.alpha, unary.beta};
}

kernels::BinaryFunction kernel_argument(BinaryFunction function) {
  return static_cast<kernels::BinaryFunction>(function);
}

kernels::OptimizerStep kernel_argument(const Optimizer& optimizer, const float* schedule) {
  return {.kind = static_cast<kernels::OptimizerStep::Kind>(optimizer.kind),
          .momentum = optimizer.momentum,
          .beta1 = optimizer.beta1,
          .beta2 = optimizer.beta2,
          .epsilon = optimizer.epsilon,
          .weight_decay = optimizer.weight_decay,
          .nesterov = optimizer.nesterov,
          .learning_rate = schedule[0],
          .number = schedule[1],
          .gradient_factor = schedule[2]};
}

kernels::DropoutMask kernel_argument(const Dropout& dropout, const float* key) {
  using Mask = kernels::DropoutMask;
  const uint32_t stream = Mask::mix(dropout.stream);
  return {Mask::mix(std::bit_cast<uint32_t>(key[0]) ^ stream),
          Mask::mix(std::bit_cast<uint32_t>(key[1]) + stream), dropout.ratio};
}

void check_indices(std::span<const float> indices, int64_t extent, const Origin& origin) {
  constexpr int kIndexDigits = 8;  // of 2^24
  const auto limit = static_cast<double>(extent);
  for (const float index : indices) {
    const bool is_in_range = index >= -limit && index < limit;
    if (is_in_range && index == static_cast<float>(static_cast<int64_t>(index))) continue;
    if (origin.str().ends_with('.')) fail(ErrorKind::kInvalidArgument, origin);
    if (is_in_range) {
      fail(ErrorKind::kInvalidArgument, origin, ": index ", index, " is not a whole number");
    }
    fail(ErrorKind::kInvalidArgument, origin, ": index ", std::setprecision(kIndexDigits), index,
         " is out of range for ", extent, " entries");
  }
}

kernels::ConvShape conv_shape(const Conv& conv, const Shape& input, const Shape& output) {
  const auto axis = [&](size_t index) {
    kernels::WindowAxis along = {.input = input[2 + index],
                                 .output = output[2 + index],
                                 .size = conv.window.size[index],
                                 .stride = conv.window.stride[index],
                                 .dilation = conv.window.dilation[index],
                                 .pad = conv.window.pad_before[index]};
    // A lone window may have any stride. With this one, a gradient takes one tap for each input,
    // and not all of them.
    if (along.output == 1 && along.dilation == 1) along.stride = std::max(along.stride, along.size);
    return along;
  };
  return {.batch = input[0],
          .input_channels = input[1],
          .output_channels = output[1],
          .groups = conv.groups,
          .height = axis(0),
          .width = axis(1)};
}

kernels::ConvShape pool_shape(const Window& window, const Shape& input, const Shape& output) {
  return conv_shape({window, input[1]}, input, output);
}

std::optional<kernels::ConvShape> window_shape(const Graph& graph, const Node& node) {
  using Result = std::optional<kernels::ConvShape>;
  const auto in = [&](size_t index) { return graph.shape(node.inputs[index]); };
  const auto out = [&] { return graph.shape(node.outputs[0]); };
  return std::visit(
      Overloaded{
          [&](const Conv& conv) -> Result { return conv_shape(conv, in(0), out()); },
          [&](const ConvDataGrad& grad) -> Result { return conv_shape(grad.conv, out(), in(0)); },
          [&](const ConvFilterGrad& grad) -> Result { return conv_shape(grad.conv, in(0), in(1)); },
          [&](const MaxPool& pool) -> Result { return pool_shape(pool.window, in(0), out()); },
          [&](const SumPool& pool) -> Result { return pool_shape(pool.window, in(0), out()); },
          [&](const MaxPoolGrad& grad) -> Result { return pool_shape(grad.window, out(), in(0)); },
          [&](const SumPoolGrad& grad) -> Result { return pool_shape(grad.window, out(), in(0)); },
          [](const auto& /*other*/) -> Result { return std::nullopt; }},
      node.primitive);
}

std::string describe(const Epilogue& epilogue) {
  std::string parts;
  if (epilogue.addend.image != kNoValue) parts += " + add";
  if (epilogue.activation) parts += epilogue.gate.image != kNoValue ? " + slope" : " + activation";
  if (epilogue.reduction) parts += " + sums";
  return parts;
}

bool lacks_elements(const Graph& graph, const Node& node) {
  const auto is_empty = [&](ValueId value) {
    return element_count(graph.values[value].shape) == 0;
  };
  return !node.outputs.empty() && (is_empty(node.outputs[0]) ||
                                   std::all_of(node.inputs.begin(), node.inputs.end(), is_empty) ||
                                   (is_empty(node.inputs[0]) &&
                                    (node.as<Conv>() != nullptr || node.as<MatMul>() != nullptr)));
}

}  // namespace hone::core
