// What the planner works on: tasks that read and write values, and how long each value lives.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/graph.h"
#include "runtime/planner/placement.h"

namespace hone::core {

// A launch, as the planner sees it. It lists only those operands that live in the arena.
struct Task {
  ValueIds reads;
  ValueIds writes;
  int64_t scratch_floats = 0;
  double cost = 0;  // of running it again, in any unit of time
  bool repeatable = false;
};

struct TaskList {
  std::vector<Task> tasks;      // in order; each value is written by one of them
  std::vector<int64_t> floats;  // by ValueId
  int64_t reserved_floats = 0;  // that count toward the arena's size, after all that is placed
};

// The value is not kept beyond that task. The first later reader has it computed again.
struct Drop {
  ValueId value;
  int after_task;
};

// The tasks in the order in which they run, repeats included.
struct Timeline {
  struct Step {
    int task;
    int serves;      // the task that this repeat leads up to, or `task` itself
    int first_life;  // its writes' lives start here, in their order, and its scratch's follows
  };
  // From one write of a value to the last read of what was written.
  struct Life {
    ValueId value;        // kNoValue for scratch
    ShortList<int> uses;  // steps, ascending, from the write on
  };

  std::vector<Step> steps;
  std::vector<Life> lives;
  std::vector<Block> blocks;  // by life
  double cost = 0;

  std::vector<int64_t> live;  // by step, in floats
  int64_t live_floats = 0;    // the most of those: no arena can be smaller
};

// By ValueId, the task that writes it.
std::vector<int> find_writers(const TaskList& list);

Timeline lay_out_timeline(const TaskList& list, std::span<const Drop> drops);

}  // namespace hone::core
