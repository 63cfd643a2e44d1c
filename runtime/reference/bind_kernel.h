#pragma once

#include "runtime/backend.h"

namespace hone::core {

// The reference kernel of one node that is not a view, bound to its values and shapes. Fails for
// the stages of batch norm, which only backends that fuse ask for.
Kernel bind_reference_kernel(const Graph& graph, const Node& node);

}  // namespace hone::core
