#pragma once

#include "graph/graph.h"

namespace hone::core {

// Keeps the nodes that change state, and those that they or the graph's outputs need. Values keep
// their ids, and the graph keeps its inputs.
void remove_dead_nodes(Graph& graph);

}  // namespace hone::core
