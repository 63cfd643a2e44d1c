// Changes what a model declares of its inputs.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "transforms/edits/input_spec.h"
#include "transforms/fold_constants.h"
#include "transforms/promote_parameters.h"

namespace hone::core {

// Sets the specs' shapes, and then `batch` on the first axis of each input that holds samples.
// Returns whether there was anything to set. The outputs' shapes are stale afterwards.
bool override_shapes(PromotedModel& promoted, std::span<const InputSpec> specs,
                     std::optional<int64_t> batch, const Evaluator& evaluate);

// The input takes `type`, and a Cast gives the model what it took before.
void override_type(Model& model, size_t input, DataType type);

}  // namespace hone::core
