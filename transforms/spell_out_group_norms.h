#pragma once

#include "graph/graph.h"

namespace hone::core {

// Makes each GroupNorm and GroupNormGrad a layer norm between Reshapes, for a backend that has no
// kernel for them.
void spell_out_group_norms(Graph& graph);

}  // namespace hone::core
