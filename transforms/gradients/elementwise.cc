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
  if (unary.function == UnaryFunction::kFloor) return {kNoValue};
  const ValueId at = slope_follows_from_output(unary.function) ? node.outputs[0] : node.inputs[0];
  return {node.graph.add(UnaryGrad{unary}, {node.dy, at})};
}

Gradients gradient_rule(const Binary& binary, const Backward& node) {
  using enum BinaryFunction;
  Graph& graph = node.graph;
  const auto apply = [&](BinaryFunction function, ValueId first, ValueId second) {
    return graph.add(Binary{function}, {first, second});
  };
  const auto affine = [&](ValueId x, float factor, float offset) {
    return graph.add(Unary{UnaryFunction::kAffine, factor, offset}, {x});
  };
  Gradients result(2, kNoValue);
  const auto give = [&](size_t input, ValueId gradient, float factor = 1) {
    result[input] = sum_to_shape(graph, gradient, node.input_shape(input), factor);
  };
  const ValueId a = node.inputs[0];
  const ValueId b = node.inputs[1];
  const ValueId y = node.outputs[0];
  switch (binary.function) {
    case kAdd:
    case kSubtract:
      if (node.needs[0]) give(0, node.dy);
      if (node.needs[1]) give(1, node.dy, binary.function == kAdd ? 1.0F : -1.0F);
      break;
    case kMultiply:
      if (node.needs[0]) give(0, apply(kMultiply, node.dy, b));
      if (node.needs[1]) give(1, apply(kMultiply, node.dy, a));
      break;
    case kDivide: {
      // db = -(dy / b) * y, which never squares b.
      const ValueId quotient = apply(kDivide, node.dy, b);
      if (node.needs[0]) give(0, quotient);
      if (node.needs[1]) give(1, apply(kMultiply, quotient, y), -1);
      break;
    }
    case kMaximum: {
      // Equal operands take half each, as in PyTorch.
      const ValueId share =
          apply(kAdd, apply(kLess, b, a), scaled(graph, apply(kEqual, a, b), 0.5F));
      const ValueId da = apply(kMultiply, node.dy, share);
      if (node.needs[0]) give(0, da);
      if (node.needs[1]) give(1, apply(kSubtract, node.dy, da));
      break;
    }
    case kPower:
      // The masks give 0 where a power of 0, or of the base 0, would give 0 times infinity.
      if (node.needs[0]) {
        const ValueId slope = apply(kMultiply, apply(kPower, a, affine(b, 1, -1)), b);
        give(0, apply(kMultiply, node.dy, apply(kMask, slope, b)));
      }
      if (node.needs[1]) {
        const ValueId slope = apply(kMultiply, y, graph.add(Unary{UnaryFunction::kLog}, {a}));
        give(1, apply(kMultiply, node.dy, apply(kMask, slope, a)));
      }
      break;
    case kMask:
      if (node.needs[0]) give(0, apply(kMask, node.dy, b));
      break;
    case kLess:
    case kEqual:
      break;
  }
  return result;
}

Gradients gradient_rule(const Dropout& dropout, const Backward& node) {
  return {node.graph.add(dropout, {node.dy, node.inputs[1]}), kNoValue};
}

}  // namespace hone::core
