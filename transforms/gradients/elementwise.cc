#include "transforms/gradients/rules.h"

namespace hone::core {

ValueId scaled(Graph& graph, ValueId value, float factor) {
  return factor == 1 ? value : graph.add(Unary{UnaryFunction::kAffine, factor}, {value});
}

ValueId sum_to_shape(Graph& graph, ValueId gradient, const Shape& shape, float factor) {
  const Shape broadcast_shape = graph.shape(gradient);
  std::vector<int> axes;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] != broadcast_shape[axis]) axes.push_back(axis);
  }
  return axes.empty() ? scaled(graph, gradient, factor) : graph.add(Sum{axes, factor}, {gradient});
}

Gradients gradient_rule(const Unary& unary, const Backward& node) {
  // A constant slope, so neither x nor y need be kept.
  if (unary.function == UnaryFunction::kAffine) return {scaled(node.graph, node.dy, unary.alpha)};
  const ValueId at = slope_follows_from_output(unary.function) ? node.outputs[0] : node.inputs[0];
  return {node.graph.add(UnaryGrad{unary}, {node.dy, at})};
}

Gradients gradient_rule(const Binary& binary, const Backward& node) {
  Graph& graph = node.graph;
  const auto times = [&](ValueId a, ValueId b) {
    return graph.add(Binary{BinaryFunction::kMultiply}, {a, b});
  };
  Gradients result(2, kNoValue);
  const auto give = [&](size_t input, ValueId gradient, float factor = 1) {
    result[input] = sum_to_shape(graph, gradient, node.input_shape(input), factor);
  };
  switch (binary.function) {
    case BinaryFunction::kAdd:
    case BinaryFunction::kSubtract:
      if (node.needs[0]) give(0, node.dy);
      if (node.needs[1]) give(1, node.dy, binary.function == BinaryFunction::kAdd ? 1.0F : -1.0F);
      break;
    case BinaryFunction::kMultiply:
      if (node.needs[0]) give(0, times(node.dy, node.inputs[1]));
      if (node.needs[1]) give(1, times(node.dy, node.inputs[0]));
      break;
    case BinaryFunction::kDivide: {
      // db = -(dy / b) * y, which never squares b.
      const ValueId quotient = graph.add(binary, {node.dy, node.inputs[1]});
      if (node.needs[0]) give(0, quotient);
      if (node.needs[1]) give(1, times(quotient, node.outputs[0]), -1);
      break;
    }
  }
  return result;
}

}  // namespace hone::core
