#include "transforms/differentiate.h"

#include <algorithm>
#include <string>
#include <utility>

#include "graph/error.h"
#include "transforms/gradients/gradient_sums.h"
#include "transforms/gradients/rules.h"

namespace hone::core {
namespace {

// By value: whether a change to one of `wrt` can reach it along a path that takes gradients.
std::vector<bool> downstream_of(const Graph& graph, const ValueIds& wrt) {
  std::vector<bool> reached(graph.values.size());
  const auto is_reached = [&](ValueId value) -> bool { return reached[value]; };
  for (const ValueId value : wrt) reached[value] = true;
  for (const Node& node : graph.nodes) {
    if (!node.outputs.empty() && std::any_of(node.inputs.begin(), node.inputs.end(), is_reached)) {
      reached[node.outputs[0]] = true;
    }
  }
  return reached;
}

Gradients apply_rule(const Node& node, const Backward& backward) {
  return std::visit(
      [&](const auto& primitive) -> Gradients {
        if constexpr (requires { gradient_rule(primitive, backward); }) {
          return gradient_rule(primitive, backward);
        } else {
          fail(ErrorKind::kUnsupported, node.origin, ": no gradient can pass through ",
               name_of(node.primitive));
        }
      },
      node.primitive);
}

}  // namespace

ValueIds differentiate(Graph& graph, const std::vector<Seed>& seeds, const ValueIds& wrt) {
  const Origin origin = graph.origin;
  const size_t forward_nodes = graph.nodes.size();
  const std::vector<bool> needs_gradient = downstream_of(graph, wrt);
  GradientSums sums(graph);
  const auto contribute = [&](ValueId value, ValueId gradient) {
    if (!needs_gradient[value] || gradient == kNoValue) return;
    if (graph.shape(gradient) != graph.shape(value)) {
      fail(ErrorKind::kInternal, graph.origin, ": a value of shape ", to_string(graph.shape(value)),
           " got a gradient of shape ", to_string(graph.shape(gradient)));
    }
    sums.add(value, gradient);
  };

  for (const Seed& seed : seeds) contribute(seed.value, seed.gradient);
  for (size_t index = forward_nodes; index-- > 0;) {
    const Node node = graph.nodes[index];  // a copy, as the rule appends nodes
    if (node.outputs.empty()) continue;
    std::vector<bool> needs;
    for (const ValueId input : node.inputs) needs.push_back(needs_gradient[input]);
    if (std::find(needs.begin(), needs.end(), true) == needs.end()) continue;

    graph.origin = node.origin;
    const ValueId dy = sums.total(node.outputs[0]);
    if (dy == kNoValue) continue;
    const Gradients contributions =
        apply_rule(node, {graph, node.inputs, node.outputs, std::move(needs), dy});
    // The last input first, while its gradient is the latest node.
    for (size_t i = node.inputs.size(); i-- > 0;) contribute(node.inputs[i], contributions[i]);
  }

  ValueIds result;
  for (const ValueId value : wrt) result.push_back(sums.total(value));
  graph.origin = origin;
  return result;
}

}  // namespace hone::core
