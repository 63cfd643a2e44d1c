// The end of a training step: from the gradients to the changes of state.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "transforms/lower.h"
#include "transforms/use_batch_statistics.h"

namespace hone::core {

// Factors for the weights that a glob matches. Where several match, they multiply.
struct ParameterGroup {
  std::string glob;
  float rate_factor = 1;
  float decay_factor = 1;
};

struct TrainingOptions {
  Optimizer optimizer = {};
  BatchNormOptions batch_norm = {};
  std::vector<ParameterGroup> groups = {};
  std::optional<float> clip_norm = {};
  bool accumulates = false;  // which takes an optimizer that keeps its gradients
};

// What earlier steps have left.
struct History {
  // By weight, how far its updates' numbers are behind the schedule's. Null where none is.
  const std::map<std::string, int64_t>* missed_steps = nullptr;
  std::function<bool(const std::string&)> has_slot = [](const std::string&) { return false; };

  [[nodiscard]] int64_t missed_by(const std::string& weight) const;
};

// What a step does to each trained weight. That differs where only some outputs have labels.
struct Roster {
  // The weights that it updates, by how many steps they have missed. The first have missed none.
  std::vector<std::vector<std::string>> cohorts = {};
  // Of those, the ones that only keep the gradient that other steps have accumulated.
  std::vector<std::string> waiting = {};
  // The weights that miss it, and the slots in which they would accumulate, if the step does.
  std::vector<std::string> idle = {};
  std::vector<std::string> absent_slots = {};

  // Whether the step is still right after that history. Allocates nothing.
  [[nodiscard]] bool suits(const History& history) const;
};

// `gradients` are by parameter, with kNoValue where there is none. Adds these inputs: Update's
// schedule [3], the two factors of accumulate_gradients if it accumulates, and the steps that each
// cohort but the first has missed, if there are more. Adds one output: the sum of the squares of
// all gradients and batch statistics.
Roster append_updates(Graph& graph, std::span<const Parameter> parameters,
                      const ValueIds& gradients, std::span<const StatisticUpdate> statistics,
                      const TrainingOptions& options, const History& history);

}  // namespace hone::core
