#pragma once

#include "graph/model.h"

namespace hone::core {

// Puts producers before their readers, counting what an operator's subgraphs read. An order that is
// already right is kept. Fails on a cycle.
void sort_operators(Model& model);

}  // namespace hone::core
