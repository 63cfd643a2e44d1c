#pragma once

#include <span>
#include <string>

#include "graph/model.h"

namespace hone::core {

// Keeps the operators and constants that the model's outputs need. The model keeps its inputs.
void remove_dead_operators(Model& model);

// The same, once these values are its outputs, with no types or shapes.
void keep_only(Model& model, std::span<const std::string> values);

}  // namespace hone::core
