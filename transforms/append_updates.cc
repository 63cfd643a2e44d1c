#include "transforms/append_updates.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "graph/error.h"
#include "transforms/append_optimizer.h"

namespace hone::core {
namespace {

struct WeightsAndGradients {
  ValueIds weights;
  ValueIds gradients;
};

// The weights that the step updates.
WeightsAndGradients enrol(Graph& graph, std::span<const Parameter> parameters,
                          const ValueIds& gradients, bool accumulates, const History& history,
                          Roster& roster) {
  WeightsAndGradients updated;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const std::string& name = parameters[i].name;
    if (!parameters[i].trains()) continue;
    if (gradients[i] == kNoValue) {
      if (!accumulates || !history.has_slot(gradient_name(name))) {
        roster.idle.push_back(name);
        if (accumulates) roster.absent_slots.push_back(gradient_name(name));
        continue;
      }
      roster.waiting.push_back(name);
    }
    updated.weights.push_back(graph.add_state(name, parameters[i].shape));
    updated.gradients.push_back(gradients[i]);
  }
  return updated;
}

// Returns each weight's.
std::vector<int64_t> form_cohorts(const Graph& graph, const ValueIds& weights,
                                  const History& history, Roster& roster) {
  std::map<int64_t, int64_t> by_missed_steps = {{0, 0}};
  std::vector<int64_t> cohorts;
  for (const ValueId weight : weights) {
    const std::string& name = graph.values[weight].name;
    cohorts.push_back(
        by_missed_steps.try_emplace(history.missed_by(name), by_missed_steps.size()).first->second);
    roster.cohorts.resize(by_missed_steps.size());
    roster.cohorts[cohorts.back()].push_back(name);
  }
  return cohorts;
}

void check_groups(std::span<const ParameterGroup> groups, std::span<const Parameter> parameters) {
  for (const ParameterGroup& group : groups) {
    if (std::ranges::none_of(parameters, [&](const Parameter& parameter) {
          return parameter.is_weight() && parameter.matches(group.glob);
        })) {
      fail(ErrorKind::kInvalidArgument, "the group \"", group.glob, "\" matches no weight");
    }
  }
}

// What one Update changes, and how.
struct UpdateGroup : WeightsAndGradients {
  Optimizer optimizer;
  ValueId schedule = kNoValue;
};

std::vector<UpdateGroup> group_weights(Graph& graph, const WeightsAndGradients& updated,
                                       std::span<const int64_t> cohorts,
                                       const TrainingOptions& options, ValueId schedule) {
  const int64_t late_cohorts = std::ranges::max(cohorts);
  const ValueId delays = late_cohorts > 0 ? graph.add_input("delays", {late_cohorts}) : kNoValue;
  std::map<std::tuple<float, float, int64_t>, size_t> places;  // by what sets groups apart
  std::vector<UpdateGroup> groups;
  for (size_t i = 0; i < updated.weights.size(); ++i) {
    float rate = 1;
    float decay = 1;
    for (const ParameterGroup& group : options.groups) {
      if (!glob_matches(group.glob, graph.values[updated.weights[i]].name)) continue;
      rate *= group.rate_factor;
      decay *= group.decay_factor;
    }
    const auto [place, is_new] = places.try_emplace({rate, decay, cohorts[i]}, groups.size());
    if (is_new) {
      ValueId own = scaled_schedule(graph, schedule, rate);
      if (cohorts[i] > 0) own = delayed_schedule(graph, own, delays, cohorts[i] - 1);
      groups.push_back({{}, options.optimizer, own});
      groups.back().optimizer.weight_decay *= decay;
    }
    groups[place->second].weights.push_back(updated.weights[i]);
    groups[place->second].gradients.push_back(updated.gradients[i]);
  }
  return groups;
}

// One number that is finite only if everything that the commit will take in is.
ValueId append_finiteness_check(Graph& graph, ValueIds checked,
                                std::span<const StatisticUpdate> statistics) {
  for (const StatisticUpdate& update : statistics) checked.push_back(update.batch);
  graph.origin = "finiteness check";
  return graph.add(SumOfSquares{}, std::move(checked));
}

}  // namespace

int64_t History::missed_by(const std::string& weight) const {
  if (missed_steps == nullptr) return 0;
  const auto found = missed_steps->find(weight);
  return found == missed_steps->end() ? 0 : found->second;
}

bool Roster::suits(const History& history) const {
  for (const std::vector<std::string>& cohort : cohorts) {
    const int64_t missed = &cohort == cohorts.data() ? 0 : history.missed_by(cohort.front());
    const auto differs = [&](const std::string& weight) {
      return history.missed_by(weight) != missed;
    };
    if (history.missed_steps != nullptr && std::ranges::any_of(cohort, differs)) return false;
  }
  return std::ranges::none_of(absent_slots, std::cref(history.has_slot));
}

Roster append_updates(Graph& graph, std::span<const Parameter> parameters,
                      const ValueIds& gradients, std::span<const StatisticUpdate> statistics,
                      const TrainingOptions& options, const History& history) {
  check_groups(options.groups, parameters);
  Roster roster;
  WeightsAndGradients updated =
      enrol(graph, parameters, gradients, options.accumulates, history, roster);
  const std::vector<int64_t> cohorts = form_cohorts(graph, updated.weights, history, roster);

  graph.origin = "optimizer";
  ValueId schedule = graph.add_input("schedule", {3});
  if (options.accumulates) accumulate_gradients(graph, updated.weights, updated.gradients);
  ValueIds checked = updated.gradients;
  if (options.clip_norm) {
    checked = {graph.add(Unary{UnaryFunction::kSqrt}, {graph.add(SumOfSquares{}, checked)})};
    schedule = clipping_schedule(graph, schedule, checked[0], *options.clip_norm);
  }
  const auto groups = group_weights(graph, updated, cohorts, options, schedule);
  graph.outputs.push_back(append_finiteness_check(graph, std::move(checked), statistics));
  for (const StatisticUpdate& update : statistics) {
    graph.origin = update.origin;
    graph.add_node(update.blend, {update.running, update.batch});
  }
  for (const UpdateGroup& group : groups) {
    append_optimizer(graph, group.weights, group.gradients, group.optimizer, group.schedule);
  }
  return roster;
}

}  // namespace hone::core
