#include "transforms/transpose_inputs_first.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "transforms/remove_dead_nodes.h"

namespace hone::core {
namespace {

// Null if the value has more readers or none, or is an output.
Node* only_reader(Graph& graph, ValueId value) {
  Node* reader = nullptr;
  auto reads = std::count(graph.outputs.begin(), graph.outputs.end(), value);
  for (Node& node : graph.nodes) {
    const auto own_reads = std::count(node.inputs.begin(), node.inputs.end(), value);
    if (own_reads > 0) reader = &node;
    reads += own_reads;
  }
  return reads == 1 && reader != nullptr && reader->inputs[0] == value ? reader : nullptr;
}

// The constant that a vector is, or is a view of. Null for any other.
const Tensor* constant_behind(const Graph& graph, ValueId vector) {
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (node->is_view() && node->outputs[0] == vector) vector = node->inputs[0];
  }
  const Value& value = graph.values[vector];
  return value.role == Role::kConstant ? &value.constant : nullptr;
}

bool transpose_first(Graph& graph, ValueId input) {
  const Shape shape = graph.shape(input);
  if (shape.size() != 4) return false;
  std::vector<Node*> chain;
  std::vector<Tensor> constants;
  Node* node = only_reader(graph, input);
  for (; node != nullptr && node->as<Binary>() != nullptr;
       node = only_reader(graph, node->outputs[0])) {
    const Tensor* constant = constant_behind(graph, node->inputs[1]);
    if (constant == nullptr || graph.shape(node->inputs[1]) != Shape{1, 1, 1, shape[3]})
      return false;
    chain.push_back(node);
    constants.push_back(constant->reshaped({1, shape[3], 1, 1}));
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
  bool has_moved = false;
  for (const ValueId input : graph.inputs) has_moved |= transpose_first(graph, input);
  if (has_moved) remove_dead_nodes(graph);
}

}  // namespace hone::core
