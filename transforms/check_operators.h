#pragma once

#include "graph/model.h"

namespace hone::core {

// Refuses operators of a form that no pass expects. Afterwards each supported one but Constant has
// a first input, none holds a subgraph, and none has an attribute that passes use as a mark.
// Branches have been flattened.
void check_operators(const Model& model);

}  // namespace hone::core
