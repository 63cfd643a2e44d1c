#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "graph/model.h"

namespace hone::core {

// Puts `op` between an input and all that read it. It gets the input as its first operand, and
// `constant`, if there is one, as its second. The input keeps its name. Returns the constant's.
std::string prepend_to_input(Model& model, size_t input, Operator op,
                             const std::optional<Tensor>& constant = std::nullopt);

}  // namespace hone::core
