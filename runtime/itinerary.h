// All that can be settled about a schedule before any memory is allocated: its kernels, the order
// in which they are called, repeats included, and where in the arena their operands lie.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "runtime/planner/planner.h"
#include "runtime/schedule.h"
#include "transforms/pick_channels.h"

namespace hone::core {

struct CompiledLaunch {
  Kernel kernel;
  Origin origin;
  std::vector<Shape> input_shapes;  // of the anchor
  std::vector<Shape> output_shapes;
  double bytes = 0;  // read and written

  [[nodiscard]] double cost() const;  // in flops
};

struct Itinerary {
  struct Address {
    ValueId value;
    int64_t offset;  // in the arena
  };
  struct Call {
    int launch;
    std::vector<Address> results;  // what it writes, and every view of that
    int64_t scratch_offset;
  };
  struct Input {
    ValueIds names;         // the input and its views
    int64_t offset;         // of its copy in the arena
    bool is_read_in_place;  // whether its readers can do with the caller's own floats
    ChannelPicks picks = {};
  };

  std::vector<CompiledLaunch> launches;  // as in the schedule; empty for views
  std::vector<Input> inputs;
  std::vector<Call> prepare;
  std::vector<Call> step;  // the run, then the commit
  size_t commit_start = 0;
  int64_t arena_floats = 0;
  int64_t workspace_floats = 0;  // the last of those
};

using Planner = std::function<Plan(const TaskList&)>;

Itinerary make_itinerary(const Schedule& schedule, Backend& backend, const Planner& planner);

// By ValueId: for an owner, itself and its views.
std::vector<ValueIds> names_of_owners(const Schedule& schedule);

}  // namespace hone::core
