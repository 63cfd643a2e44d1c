// One round of trading time for memory.
#pragma once

#include <span>
#include <vector>

#include "runtime/planner/timeline.h"

namespace hone::core {

// Of the values that only wait in memory at the timeline's fullest steps, drops those that cost
// least to compute again for each byte that they free. `earlier` are the drops that the timeline
// was laid out with. Empty where nothing can go.
std::vector<Drop> choose_drops(const TaskList& list, const Timeline& timeline,
                               std::span<const Drop> earlier);

}  // namespace hone::core
