// Learns the shapes inside a model from its lowering, so that no shape rule is written twice.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "transforms/fold_constants.h"
#include "transforms/promote_parameters.h"

namespace hone::core {

// The shapes of `values` for inputs of `input_shapes`. Fails where lowering them does.
std::vector<Shape> probe_shapes(PromotedModel promoted, std::span<const std::string> values,
                                std::span<const Shape> input_shapes, const Evaluator& evaluate);

// Whether every input has a shape, and leaves no axis free but the batch.
bool has_fixed_samples(const Model& model);

// The inputs' shapes, with `batch` on a free first axis and a usual extent on any other free
// one. That is good for learning ranks and the place of the batch. Fails on an input of unknown
// rank.
std::vector<Shape> sample_shapes(const Model& model, int64_t batch);

std::vector<std::string> output_names(const Model& model);

}  // namespace hone::core
