// Decides, ahead of any run, where in one arena each value and each kernel's scratch lies, and
// which tasks are repeated so that the arena stays within a limit.
//
// A repeat runs the same kernel on the same operands, so the results keep their bits. It may put
// what it writes elsewhere than before: a task reads each value where it was last written.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "runtime/planner/timeline.h"

namespace hone::core {

inline constexpr int64_t kNoLimit = std::numeric_limits<int64_t>::max();

// Offsets are in floats, and fall on 64-byte boundaries.
struct Plan {
  struct Step {
    int task;
    Integers write_offsets;  // in the order of the task's writes
    int64_t scratch_offset;
  };

  std::vector<Step> steps;
  int64_t arena_floats = 0;
};

// An arena of over 64 MiB takes a few repeats under any limit, where they save five times the share
// of memory that they cost in time. Where no plan meets the limit, the result is the smallest: its
// size is the least limit that would be met.
Plan plan_arena(const TaskList& list, int64_t limit_floats = kNoLimit);

// Each value and each scratch in memory of its own. The oracle for the above.
Plan plan_without_reuse(const TaskList& list);

}  // namespace hone::core
