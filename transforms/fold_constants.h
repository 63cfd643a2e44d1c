// Replaces operators that read only constants by their results.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "graph/model.h"

namespace hone::core {

// Runs a graph that has no inputs and no state, and returns its outputs. Each of those is computed
// by a node.
using Evaluator = std::function<std::vector<Tensor>(Graph)>;

// Makes constants of the float values named, which must not depend on the model's inputs. The
// operators and constants that only they needed are removed.
void fold_constants(Model& model, const std::set<std::string>& values, const Evaluator& evaluate);

}  // namespace hone::core
