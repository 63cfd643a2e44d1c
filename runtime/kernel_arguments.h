// The graph's descriptions of work, in the plain structs that kernels take.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "graph/launch.h"
#include "kernels/elementwise.h"
#include "kernels/optimizer.h"
#include "kernels/window.h"

namespace hone::core {

kernels::Unary kernel_argument(const Unary& unary);
kernels::BinaryFunction kernel_argument(BinaryFunction function);
// `schedule` points at the values of Update's first input.
kernels::OptimizerStep kernel_argument(const Optimizer& optimizer, const float* schedule);

// `key` points at the values of Dropout's second input.
kernels::DropoutMask kernel_argument(const Dropout& dropout, const float* key);

// Fails, naming `origin`, unless each is a whole number within an axis of this extent, from either
// end. An origin that is a sentence is the whole message.
void check_indices(std::span<const float> indices, int64_t extent, const Origin& origin);

// `input` and `output` are the shapes of the forward direction's x and y.
kernels::ConvShape conv_shape(const Conv& conv, const Shape& input, const Shape& output);
kernels::ConvShape pool_shape(const Window& window, const Shape& input, const Shape& output);
// Of a convolution, a pool or one of their gradients.
std::optional<kernels::ConvShape> window_shape(const Graph& graph, const Node& node);

// What rides on a kernel, for its name: " + add + sums".
std::string describe(const Epilogue& epilogue);

// Such a node has nothing to write, or writes sums of nothing.
bool lacks_elements(const Graph& graph, const Node& node);

}  // namespace hone::core
