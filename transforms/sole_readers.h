#pragma once

#include <vector>

#include "graph/graph.h"

namespace hone::core {

// By ValueId: the node that takes the value as its first input, where nothing else reads it and it
// is no output of the graph. Otherwise null.
inline std::vector<Node*> find_sole_readers(Graph& graph) {
  std::vector<int> reads(graph.values.size());
  for (const ValueId output : graph.outputs) ++reads[output];
  for (const Node& node : graph.nodes) {
    for (const ValueId input : node.inputs) ++reads[input];
  }
  std::vector<Node*> readers(graph.values.size());
  for (Node& node : graph.nodes) {
    if (!node.inputs.empty() && reads[node.inputs[0]] == 1) readers[node.inputs[0]] = &node;
  }
  return readers;
}

}  // namespace hone::core
