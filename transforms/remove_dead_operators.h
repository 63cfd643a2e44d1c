#pragma once

#include "graph/model.h"

namespace hone::core {

// Keeps the operators and constants that the model's outputs need. The model keeps its inputs.
void remove_dead_operators(Model& model);

}  // namespace hone::core
