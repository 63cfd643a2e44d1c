#pragma once

#include "graph/graph.h"

namespace hone::core {

// Lets a Binary broadcast an operand itself, in place of reading an Expand of it.
void bypass_expands(Graph& graph);

}  // namespace hone::core
