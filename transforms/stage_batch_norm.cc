#include "transforms/stage_batch_norm.h"

#include <utility>

namespace hone::core {

void stage_batch_norm(Graph& graph) {
  for (Node& node : std::exchange(graph.nodes, {})) {
    const ValueIds& in = node.inputs;
    const ValueIds& out = node.outputs;
    // Both reductions end in the node's own last two outputs.
    const auto add_reduction = [&](const Primitive& reduction) {
      ValueIds results = graph.add_node(reduction, in);
      std::copy(out.begin() + 1, out.end(), graph.nodes.back().outputs.end() - 2);
      return results;
    };
    graph.origin = node.origin;
    if (const auto* norm = node.as<BatchNorm>()) {
      const ValueIds factors = add_reduction(BatchStatistics{norm->epsilon});
      const ValueId scaled = graph.add(Binary{BinaryFunction::kMultiply}, {in[0], factors[0]});
      graph.nodes.push_back(
          {Binary{BinaryFunction::kAdd}, {scaled, factors[1]}, {out[0]}, node.origin});
    } else if (const auto* grad = node.as<BatchNormGrad>()) {
      const ValueIds factors = add_reduction(BatchGradientSums{grad->epsilon});
      graph.nodes.push_back({BatchCorrection{},
                             {in[0], in[1], factors[0], factors[1], factors[2]},
                             {out[0]},
                             node.origin});
    } else {
      graph.nodes.push_back(std::move(node));
    }
  }
}

}  // namespace hone::core
