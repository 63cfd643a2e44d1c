#include "transforms/spell_out_group_norms.h"

#include <utility>

namespace hone::core {

void spell_out_group_norms(Graph& graph) {
  for (Node& node : std::exchange(graph.nodes, {})) {
    const auto* norm = node.as<GroupNorm>();
    const auto* grad = node.as<GroupNormGrad>();
    if (norm == nullptr && grad == nullptr) {
      graph.nodes.push_back(std::move(node));
      continue;
    }
    graph.origin = node.origin;
    ValueIds lines;
    for (const ValueId input : node.inputs) {
      const Shape shape = graph.shape(input);
      const int64_t groups = norm != nullptr ? norm->groups : grad->groups;
      const int64_t length = shape[1] / groups * shape[2] * shape[3];
      lines.push_back(graph.add(Reshape{{shape[0], groups, length}}, {input}));
    }
    const ValueIds results = norm != nullptr
                                 ? graph.add_node(LayerNorm{2, norm->epsilon}, std::move(lines))
                                 : graph.add_node(LayerNormGrad{2}, std::move(lines));
    for (size_t i = 0; i < results.size(); ++i) {
      const ValueId output = node.outputs[i];
      graph.nodes.push_back({Reshape{graph.shape(output)}, {results[i]}, {output}, node.origin});
    }
  }
}

}  // namespace hone::core
