#pragma once

#include <span>
#include <vector>

#include "runtime/array_view.h"
#include "runtime/backend.h"
#include "runtime/store.h"

namespace hone::core {

// Takes one step, commit included, and returns the outputs. State that the store has placed keeps
// its layout.
std::vector<Tensor> run_once(Graph graph, Backend& backend, std::span<const ArrayView> inputs,
                             Store& store);

// The outputs of a graph that has no inputs and no state.
std::vector<Tensor> run_once(Graph graph, Backend& backend);

// The passes' Evaluator. What it folds is the same whichever device the session runs on.
std::vector<Tensor> evaluate_on_reference_backend(Graph graph);

}  // namespace hone::core
