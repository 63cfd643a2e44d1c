// Gives a model's classifier another number of classes.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "transforms/promote_parameters.h"

namespace hone::core {

// The weight of the last layer on the way to that output. Fails if there is none.
std::string find_head(const PromotedModel& promoted, const std::string& output);

// Resizes the weight of a Gemm, MatMul or convolution, and what follows its layer by class: a bias,
// a batch norm, a Reshape's target, an output's shape. Returns the parameters among those.
std::vector<std::string> resize_head(PromotedModel& promoted, const std::string& weight,
                                     int64_t classes);

}  // namespace hone::core
