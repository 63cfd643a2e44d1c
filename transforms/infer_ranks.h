#pragma once

#include <string>
#include <unordered_map>

#include "transforms/promote_parameters.h"

namespace hone::core {

using Ranks = std::unordered_map<std::string, int>;

// The rank of each value for which it follows from the model alone, whatever the input shapes.
Ranks infer_ranks(const PromotedModel& promoted);

}  // namespace hone::core
