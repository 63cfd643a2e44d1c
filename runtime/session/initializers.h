// Fresh values for a model's state, to train it from scratch.
#pragma once

#include <cstdint>

#include "transforms/promote_parameters.h"

namespace hone::core {

// Uniform, with the bounds of PyTorch's xavier_uniform_ and kaiming_uniform_, or that of a new
// Linear, which is also what PEFT gives LoRA's first factor.
enum class Initializer { kXavier, kKaiming, kLinear };

// What is drawn depends only on the seed and the parameter's name and shape: not on the platform,
// nor on which other parameters start afresh. Its start must not be kAsIs.
Tensor initial_value(const Parameter& parameter, Initializer initializer, uint64_t seed);

}  // namespace hone::core
