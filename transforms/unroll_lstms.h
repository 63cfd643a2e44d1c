#pragma once

#include <functional>

#include "graph/graph.h"

namespace hone::core {

// Spells out each Lstm and LstmGrad, step by step, in other primitives. `keeps` can spare those of
// which a backend has a kernel for a state of that many samples and features.
void unroll_lstms(Graph& graph,
                  const std::function<bool(int64_t samples, int64_t features)>& keeps = {});

}  // namespace hone::core
