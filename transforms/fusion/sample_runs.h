// Joins launches that treat each sample on its own and keep nothing for later, as in inference and
// in the frozen layers of a training step.
//
// One thread can then take a few samples through all of them. Its images stay in its own caches, it
// waits for no other thread on the way, and only so many samples take up memory at once.
#pragma once

#include <cstdint>
#include <vector>

#include "graph/launch.h"

namespace hone::core {

// The operands that are filters. Any other whose first axis has the samples' extent holds samples.
ValueIds filters_of(const Launch& launch);

// Such launches become the parts of one. `cache_floats` is what a thread has to itself.
std::vector<Launch> join_sample_runs(const Graph& graph, std::vector<Launch> launches, int threads,
                                     int64_t cache_floats);

}  // namespace hone::core
