#pragma once

#include <vector>

#include "runtime/backend.h"

namespace hone::core {

// The outputs of a graph that has no inputs and no state. It serves as the passes' Evaluator.
std::vector<Tensor> run_once(Graph graph, Backend& backend);

}  // namespace hone::core
