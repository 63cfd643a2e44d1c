#include "transforms/bypass_expands.h"

#include <numeric>
#include <vector>

namespace hone::core {

void bypass_expands(Graph& graph) {
  ValueIds unexpanded(graph.values.size());
  std::iota(unexpanded.begin(), unexpanded.end(), 0);
  for (Node& node : graph.nodes) {
    if (node.as<Expand>() != nullptr) unexpanded[node.outputs[0]] = node.inputs[0];
    if (node.as<Binary>() == nullptr) continue;
    for (const size_t side : {0, 1}) {
      const ValueId small = unexpanded[node.inputs[side]];
      if (broadcast(graph.shape(small), graph.shape(node.inputs[1 - side])) ==
          graph.shape(node.outputs[0])) {
        node.inputs[side] = small;
      }
    }
  }
}

}  // namespace hone::core
