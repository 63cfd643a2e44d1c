// Ends a model at tensors of the user's choice: ahead of an ArgMax, say, or of post-processing.
#pragma once

#include <span>
#include <string>

#include "transforms/promote_parameters.h"

namespace hone::core {

// Makes the tensors outputs too, so that promotion keeps them. Fails on a name that is no tensor's,
// or that comes twice.
void add_outputs(Model& model, std::span<const std::string> tensors);

// Keeps those outputs, in that order, and only the operators and inputs that they need. Weights
// beyond the cut stay parameters, frozen, so that checkpoints fit the model under any cut.
void cut_at(PromotedModel& promoted, std::span<const std::string> outputs);

}  // namespace hone::core
