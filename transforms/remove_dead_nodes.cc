#include "transforms/remove_dead_nodes.h"

#include <algorithm>
#include <utility>

namespace hone::core {

void remove_dead_nodes(Graph& graph) {
  std::vector<bool> needed(graph.values.size());
  const auto is_needed = [&](ValueId value) -> bool { return needed[value]; };
  for (const ValueId output : graph.outputs) needed[output] = true;

  auto kept = graph.nodes.rbegin();
  for (auto node = kept; node != graph.nodes.rend(); ++node) {
    if (!changes_state(node->primitive) && std::ranges::none_of(node->outputs, is_needed)) continue;
    for (const ValueId input : node->inputs) needed[input] = true;
    if (kept != node) *kept = std::move(*node);
    ++kept;
  }
  graph.nodes.erase(graph.nodes.begin(), kept.base());
}

}  // namespace hone::core
