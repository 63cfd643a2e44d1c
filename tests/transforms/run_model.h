// Runs models and their step graphs on the reference backend.
#pragma once

#include <vector>

#include "graph/model.h"
#include "tests/support/execute.h"

namespace hone::core {

// From [-1, 1], and the same for the same shape.
Tensor sample(const Shape& shape);

Tensor floats(const Shape& shape, const std::vector<float>& values);

// The passes' Evaluator.
std::vector<Tensor> evaluate(Graph graph);

// The model as it stands: promoted and lowered, with no pass in between.
std::vector<Tensor> run_model(const Model& model, const std::vector<Tensor>& inputs);

// The operators' types, with spaces between them.
std::string types_in(const Model& model);

// The nodes whose primitive goes by this name.
int count_nodes(const Graph& graph, std::string_view name);

}  // namespace hone::core
