#include "transforms/transpose_inputs_first.h"

#include <numeric>
#include <utility>
#include <vector>

#include "transforms/remove_dead_nodes.h"
#include "transforms/sole_readers.h"

namespace hone::core {
namespace {

// By ValueId: the value itself, or the one that it is a view of.
ValueIds find_viewed(const Graph& graph) {
  ValueIds viewed(graph.values.size());
  std::iota(viewed.begin(), viewed.end(), 0);
  for (const Node& node : graph.nodes) {
    if (node.is_view()) viewed[node.outputs[0]] = viewed[node.inputs[0]];
  }
  return viewed;
}

bool transpose_first(Graph& graph, ValueId input, const std::vector<Node*>& readers,
                     const ValueIds& viewed) {
  const Shape shape = graph.shape(input);
  if (shape.size() != 4) return false;
  std::vector<Node*> chain;
  std::vector<Tensor> constants;
  Node* node = readers[input];
  for (; node != nullptr && node->as<Binary>() != nullptr; node = readers[node->outputs[0]]) {
    const Value& vector = graph.values[viewed[node->inputs[1]]];
    if (vector.role != Role::kConstant || graph.shape(node->inputs[1]) != Shape{1, 1, 1, shape[3]})
      return false;
    chain.push_back(node);
    constants.push_back(vector.constant.reshaped({1, shape[3], 1, 1}));
  }
  const Transpose* transpose = node != nullptr ? node->as<Transpose>() : nullptr;
  if (chain.empty() || transpose == nullptr || transpose->order != std::vector{0, 3, 1, 2})
    return false;

  // The values stay where they are, and the Transpose trades places with each node before it.
  const Value image = graph.values[node->outputs[0]];
  for (size_t i = chain.size(); i-- > 0; node = chain[i]) {
    std::swap(node->primitive, chain[i]->primitive);
    std::swap(node->origin, chain[i]->origin);
    node->inputs.push_back(graph.add_constant(constants[i]));
    chain[i]->inputs.pop_back();
    graph.values[chain[i]->outputs[0]] = image;
  }
  return true;
}

}  // namespace

void transpose_inputs_first(Graph& graph) {
  const std::vector<Node*> readers = find_sole_readers(graph);
  const ValueIds viewed = find_viewed(graph);
  bool has_moved = false;
  for (const ValueId input : graph.inputs)
    has_moved |= transpose_first(graph, input, readers, viewed);
  if (has_moved) remove_dead_nodes(graph);
}

}  // namespace hone::core
