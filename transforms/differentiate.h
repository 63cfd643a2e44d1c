// Reverse-mode differentiation of a step graph. The gradients are ordinary nodes, appended to the
// graph, so every backend and every later pass treats them like the rest.
#pragma once

#include <vector>

#include "graph/graph.h"

namespace hone::core {

// Where the backward pass starts: the objective's gradient with respect to `value`, of its shape.
struct Seed {
  ValueId value;
  ValueId gradient;
};

// Returns the gradient of each value in `wrt`, or kNoValue where none flows. A gradient may be a
// view, a seed's own, or one that several values share.
//
// Only nodes that lie between `wrt` and a seed are differentiated, and their gradient nodes keep
// their origin. CrossEntropy has no rule: seed its logits with its second output.
ValueIds differentiate(Graph& graph, const std::vector<Seed>& seeds, const ValueIds& wrt);

}  // namespace hone::core
