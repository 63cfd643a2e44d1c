#pragma once

#include <vector>

#include "runtime/backend.h"

namespace hone::core {

// The outputs of a graph that has no inputs and no state.
std::vector<Tensor> run_once(Graph graph, Backend& backend);

// The passes' Evaluator. What it folds is the same whichever device the session runs on.
std::vector<Tensor> evaluate_on_reference_backend(Graph graph);

}  // namespace hone::core
