#pragma once

#include "graph/graph.h"

namespace hone::core {

// Splits batch norm and its gradient into a reduction and elementwise work, which fusion can then
// hand to the kernels before and after them.
void stage_batch_norm(Graph& graph);

}  // namespace hone::core
