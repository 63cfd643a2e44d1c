#include "transforms/gradients/rules.h"

namespace hone::core {

Gradients gradient_rule(const BatchNorm& norm, const Backward& node) {
  return node.graph.add_node(BatchNormGrad{norm.epsilon}, {node.dy, node.inputs[0], node.inputs[1],
                                                           node.outputs[1], node.outputs[2]});
}

Gradients gradient_rule(const MaxPool& pool, const Backward& node) {
  return node.graph.add_node(MaxPoolGrad{pool.window, extent_of(node.input_shape(0))},
                             {node.dy, node.outputs[1]});
}

Gradients gradient_rule(const SumPool& pool, const Backward& node) {
  return node.graph.add_node(SumPoolGrad{pool.window, extent_of(node.input_shape(0))}, {node.dy});
}

Gradients gradient_rule(const Sum& sum, const Backward& node) {
  const ValueId share = scaled(node.graph, node.dy, sum.factor);
  const Shape shape = node.input_shape(0);
  return {node.graph.shape(share) == shape ? share : node.graph.add(Expand{shape}, {share})};
}

Gradients gradient_rule(const SumOfSquares& /*sum*/, const Backward& node) {
  Graph& graph = node.graph;
  const ValueId twice = scaled(graph, node.dy, 2);
  Gradients result(node.inputs.size(), kNoValue);
  for (size_t i = 0; i < result.size(); ++i) {
    if (!node.needs[i]) continue;
    const ValueId factor = graph.add(Reshape{Shape(node.input_shape(i).size(), 1)}, {twice});
    result[i] = graph.add(Binary{BinaryFunction::kMultiply}, {node.inputs[i], factor});
  }
  return result;
}

Gradients gradient_rule(const Softmax& softmax, const Backward& node) {
  return {node.graph.add(SoftmaxGrad{softmax}, {node.dy, node.outputs[0]})};
}

Gradients gradient_rule(const LayerNorm& norm, const Backward& node) {
  return {node.graph.add(LayerNormGrad{norm.axis}, {node.dy, node.outputs[0], node.outputs[1]})};
}

Gradients gradient_rule(const GroupNorm& norm, const Backward& node) {
  return {node.graph.add(GroupNormGrad{norm.groups}, {node.dy, node.outputs[0], node.outputs[1]})};
}

}  // namespace hone::core
