#pragma once

#include "graph/model.h"

namespace hone::core {

// Makes every floating constant and every Cast to a floating type float32, so that weights stored
// as float16 train, and keep their small updates when they are exported. The model's inputs and
// outputs keep their types, behind Casts.
void use_float32(Model& model);

}  // namespace hone::core
