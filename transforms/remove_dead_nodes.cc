#include "transforms/remove_dead_nodes.h"

#include <algorithm>
#include <utility>

namespace hone::core {

void remove_dead_nodes(Graph& graph) {
  std::vector<bool> needed(graph.values.size());
  const auto is_needed = [&](ValueId value) -> bool { return needed[value]; };
  for (const ValueId output : graph.outputs) needed[output] = true;

  std::vector<Node> kept;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (changes_state(node->primitive) ||
        std::any_of(node->outputs.begin(), node->outputs.end(), is_needed)) {
      for (const ValueId input : node->inputs) needed[input] = true;
      kept.push_back(std::move(*node));
    }
  }
  std::reverse(kept.begin(), kept.end());
  graph.nodes = std::move(kept);
}

}  // namespace hone::core
