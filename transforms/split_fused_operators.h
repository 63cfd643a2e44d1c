#pragma once

#include "graph/model.h"

namespace hone::core {

// Replaces ONNX Runtime's FusedConv and FusedGemm by ONNX's own operators, so that the activation
// is differentiated like any other. A backend fuses them again.
void split_fused_operators(Model& model);

}  // namespace hone::core
