// Gives constants one form. Exporters spell them as initializers, as Constant operators, and as an
// Identity of either.
#pragma once

#include <optional>

#include "graph/model.h"

namespace hone::core {

// What a Constant operator holds, unless that is a sparse tensor or text.
std::optional<Tensor> constant_value(const Operator& op);

// Replaces each such operator by an entry of `model.constants` under its output's name.
void inline_constants(Model& model);

}  // namespace hone::core
