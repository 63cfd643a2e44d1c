// Changes one thing in a model, and leaves it a file that can be read, so that the change reaches
// lowering and the kernels. New operators and attributes are taken from other models.
#pragma once

#include <vector>

#include "graph/model.h"
#include "tests/fuzz/chance.h"

namespace hone::fuzz {

// Another value, shape or type.
void mutate_tensor(core::Tensor& tensor, Chance& chance);

// Each donor has an operator and an input.
void mutate_model(core::Model& model, const std::vector<core::Model>& donors, Chance& chance);

}  // namespace hone::fuzz
