// Freezes the weights that are not to train.
#pragma once

#include <span>
#include <string>

#include "transforms/promote_parameters.h"

namespace hone::core {

// Makes weights of the float constants of these exact names, whatever they were judged to be. Other
// names are passed over.
void lift_constants(Promotion& promotion, std::span<const std::string> names,
                    Parameter::Status status);

// Fails, listing the weights' names, on a pattern or a preset that matches none.
void select_parameters(PromotedModel& promoted, const ParameterSelection& selection);

}  // namespace hone::core
