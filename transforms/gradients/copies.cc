#include "transforms/gradients/rules.h"

namespace hone::core {

Gradients gradient_rule(const Reshape& /*reshape*/, const Backward& node) {
  return {node.graph.add(Reshape{node.input_shape(0)}, {node.dy})};
}

Gradients gradient_rule(const Transpose& transpose, const Backward& node) {
  std::vector<int> inverse(transpose.order.size());
  for (int axis = 0; axis < std::ssize(inverse); ++axis) inverse[transpose.order[axis]] = axis;
  return {node.graph.add(Transpose{inverse}, {node.dy})};
}

Gradients gradient_rule(const Expand& /*expand*/, const Backward& node) {
  return {sum_to_shape(node.graph, node.dy, node.input_shape(0))};
}

Gradients gradient_rule(const Slice& slice, const Backward& node) {
  return {node.graph.add(SliceGrad{slice, node.input_shape(0)}, {node.dy})};
}

Gradients gradient_rule(const SliceGrad& pad, const Backward& node) {
  return {node.graph.add(pad.slice, {node.dy})};
}

Gradients gradient_rule(const Concat& concat, const Backward& node) {
  const size_t rank = node.input_shape(0).size();
  Slice part = {.start = Shape(rank, 0), .step = Shape(rank, 1), .shape = {}};
  Gradients result(node.inputs.size(), kNoValue);
  for (size_t i = 0; i < result.size(); ++i) {
    part.shape = node.input_shape(i);
    if (node.needs[i]) result[i] = node.graph.add(part, {node.dy});
    part.start[concat.axis] += part.shape[concat.axis];
  }
  return result;
}

Gradients gradient_rule(const Gather& gather, const Backward& node) {
  if (!node.needs[0]) return {kNoValue, kNoValue};
  const ScatterAdd scatter = {gather.axis, node.input_shape(0)[gather.axis]};
  return {node.graph.add(scatter, {node.dy, node.inputs[1]}), kNoValue};
}

Gradients gradient_rule(const ScatterAdd& scatter, const Backward& node) {
  if (!node.needs[0]) return {kNoValue, kNoValue};
  return {node.graph.add(Gather{scatter.axis}, {node.dy, node.inputs[1]}), kNoValue};
}

}  // namespace hone::core
