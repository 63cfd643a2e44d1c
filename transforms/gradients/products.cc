#include <numeric>
#include <utility>

#include "transforms/gradients/rules.h"

namespace hone::core {
namespace {

ValueId transposed_matrices(Graph& graph, ValueId matrices) {
  std::vector<int> order(graph.shape(matrices).size());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[order.size() - 2], order.back());
  return graph.add(Transpose{order}, {matrices});
}

}  // namespace

// The two gradients are neighbours, so that a backend can compute both in one visit of dy.
Gradients gradient_rule(const Conv& conv, const Backward& node) {
  Gradients result(2, kNoValue);
  if (node.needs[0]) {
    result[0] = node.graph.add(ConvDataGrad{conv, extent_of(node.input_shape(0))},
                               {node.dy, node.inputs[1]});
  }
  if (node.needs[1]) result[1] = node.graph.add(ConvFilterGrad{conv}, {node.inputs[0], node.dy});
  return result;
}

// The convolution's input and output have changed places.
Gradients gradient_rule(const ConvDataGrad& transposed, const Backward& node) {
  Gradients result(2, kNoValue);
  if (node.needs[0]) result[0] = node.graph.add(transposed.conv, {node.dy, node.inputs[1]});
  if (node.needs[1]) {
    result[1] = node.graph.add(ConvFilterGrad{transposed.conv}, {node.dy, node.inputs[0]});
  }
  return result;
}

Gradients gradient_rule(const MatMul& product, const Backward& node) {
  Graph& graph = node.graph;
  Gradients result(2, kNoValue);
  if (node.needs[0]) {
    const ValueId da = graph.add(product, {node.dy, transposed_matrices(graph, node.inputs[1])});
    result[0] = sum_to_shape(graph, da, node.input_shape(0));
  }
  if (node.needs[1]) {
    const ValueId db = graph.add(product, {transposed_matrices(graph, node.inputs[0]), node.dy});
    result[1] = sum_to_shape(graph, db, node.input_shape(1));
  }
  return result;
}

// The filter's gradient is one product, of the hidden states that the steps started from.
Gradients gradient_rule(const Lstm& lstm, const Backward& node) {
  Graph& graph = node.graph;
  const ValueId transposed = graph.add(Transpose{{1, 0, 2, 3}}, {node.inputs[1]});
  const ValueIds d = graph.add_node(
      LstmGrad{lstm}, {node.dy, transposed, node.outputs[1], node.outputs[2], node.inputs[3]});
  const ValueId dfilter =
      node.needs[1] ? graph.add(ConvFilterGrad{}, {node.outputs[3], d[0]}) : kNoValue;
  return {d[0], dfilter, d[1], d[2]};
}

}  // namespace hone::core
