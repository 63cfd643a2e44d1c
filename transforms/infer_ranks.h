#pragma once

#include <string>

#include "graph/name_table.h"
#include "transforms/promote_parameters.h"

namespace hone::core {

using Ranks = NameMap<int>;

// The rank of each value for which it follows from the model alone, whatever the input shapes.
Ranks infer_ranks(const PromotedModel& promoted);

}  // namespace hone::core
