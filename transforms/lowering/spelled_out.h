// Recognises functions that an exporter has spelled out, at their last operator. The match is made
// on the primitives emitted so far, where the many spellings of a square, a mean or a scalar factor
// have become one. What the function replaces is left for the removal of dead nodes.
#pragma once

#include <optional>

#include "transforms/lowering/builder.h"

namespace hone::core {

// x * gate as SiLU, hard-swish or GELU, where the gate is such a function of x.
std::optional<Operand> as_self_gated(Builder& builder, const Operand& x, const Operand& gate);

// centred / spread as a layer norm, where they are x - mean(x) and sqrt(variance(x) + epsilon).
std::optional<Operand> as_layer_norm(Builder& builder, const Operand& centred,
                                     const Operand& spread);

}  // namespace hone::core
