// The gradient rules, one overload of gradient_rule for each forward primitive. A rule appends
// primitives, and only for the inputs that need a gradient. Only a node's first output takes one.
#pragma once

#include <vector>

#include "graph/graph.h"

namespace hone::core {

// What a rule sees of the forward node.
struct Backward {
  Graph& graph;
  ValueIds inputs;
  ValueIds outputs;
  std::vector<bool> needs;  // for each input; true for at least one
  ValueId dy;               // the gradient of the first output

  [[nodiscard]] Shape input_shape(size_t input) const { return graph.shape(inputs[input]); }
};

// One for each input. Those that are not needed are ignored, and kNoValue stands for zeros.
using Gradients = ValueIds;

// products.cc
Gradients gradient_rule(const Conv& conv, const Backward& node);
Gradients gradient_rule(const ConvDataGrad& transposed, const Backward& node);
Gradients gradient_rule(const MatMul& product, const Backward& node);
Gradients gradient_rule(const Lstm& lstm, const Backward& node);

// reductions.cc
Gradients gradient_rule(const BatchNorm& norm, const Backward& node);
Gradients gradient_rule(const MaxPool& pool, const Backward& node);
Gradients gradient_rule(const SumPool& pool, const Backward& node);
Gradients gradient_rule(const Sum& sum, const Backward& node);
Gradients gradient_rule(const SumOfSquares& sum, const Backward& node);
Gradients gradient_rule(const Softmax& softmax, const Backward& node);
Gradients gradient_rule(const LayerNorm& norm, const Backward& node);
Gradients gradient_rule(const GroupNorm& norm, const Backward& node);

// elementwise.cc
Gradients gradient_rule(const Unary& unary, const Backward& node);
Gradients gradient_rule(const Binary& binary, const Backward& node);
Gradients gradient_rule(const Dropout& dropout, const Backward& node);

// copies.cc
Gradients gradient_rule(const Reshape& reshape, const Backward& node);
Gradients gradient_rule(const Transpose& transpose, const Backward& node);
Gradients gradient_rule(const Expand& expand, const Backward& node);
Gradients gradient_rule(const Slice& slice, const Backward& node);
Gradients gradient_rule(const SliceGrad& pad, const Backward& node);
Gradients gradient_rule(const Concat& concat, const Backward& node);
Gradients gradient_rule(const Gather& gather, const Backward& node);
Gradients gradient_rule(const ScatterAdd& scatter, const Backward& node);

// The gradient of a broadcast: `factor` times the sum of `gradient` over the axes where `shape` has
// extent 1. It adds no node where there is nothing to do.
ValueId sum_to_shape(Graph& graph, ValueId gradient, const Shape& shape, float factor = 1);

// `factor` times `value`, which for a factor of 1 is the value itself.
ValueId scaled(Graph& graph, ValueId value, float factor);

// The height and width of an image.
inline Window::Pair extent_of(const Shape& image) { return {image[2], image[3]}; }

}  // namespace hone::core
