#include "runtime/schedule.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "graph/limits.h"

namespace hone::core {
namespace {

using ValueSet = std::vector<bool>;  // by ValueId

bool is_view(const Launch& launch) { return launch.node.is_view(); }

bool is_commit(const Launch& launch) { return changes_state(launch.node.primitive); }

ValueIds find_owners(const Schedule& schedule) {
  ValueIds owners(schedule.graph.values.size());
  std::iota(owners.begin(), owners.end(), 0);
  for (const Launch& launch : schedule.launches) {
    const Node& node = launch.node;
    if (is_view(launch)) owners[node.outputs[0]] = owners[node.inputs[0]];
  }
  return owners;
}

void add_owners_read_by(const Schedule& schedule, const std::vector<int>& phase, ValueSet& read) {
  for (const int index : phase) {
    for (const ValueId value : schedule.launches[index].reads) read[schedule.owners[value]] = true;
  }
}

ValueIds with_role(const Graph& graph, const ValueSet& values, Role role) {
  ValueIds chosen;
  for (ValueId value = 0; value < std::ssize(values); ++value) {
    if (values[value] && graph.values[value].role == role) chosen.push_back(value);
  }
  return chosen;
}

// Sorts the launches that change no state. Returns, by ValueId, what is the same from run to run.
std::vector<bool> hoist_steady_launches(Schedule& schedule) {
  std::vector<bool> is_steady;
  for (const Value& value : schedule.graph.values) {
    is_steady.push_back(value.role == Role::kConstant || value.role == Role::kState);
  }
  for (const ValueId state : schedule.changed_states) is_steady[state] = false;

  for (int index = 0; index < std::ssize(schedule.launches); ++index) {
    const Launch& launch = schedule.launches[index];
    if (is_view(launch) || is_commit(launch)) continue;
    const bool hoists = std::all_of(launch.reads.begin(), launch.reads.end(), [&](ValueId value) {
      return is_steady[schedule.owners[value]];
    });
    (hoists ? schedule.prepare : schedule.run).push_back(index);
    for (const ValueId value : launch.writes) is_steady[value] = hoists;
  }
  return is_steady;
}

}  // namespace

int64_t Schedule::floats(ValueId value) const {
  return storage_size(graph.values[value].shape, graph.values[value].layout);
}

int64_t Schedule::kept_floats() const {
  int64_t total = 0;
  for (const ValueId value : kept) total += floats(value);
  return total;
}

std::vector<Value> Schedule::state_values() const {
  std::vector<Value> values;
  values.reserve(states.size());
  for (const ValueId state : states) values.push_back(graph.values[state]);
  return values;
}

Schedule make_schedule(Graph graph, Backend& backend,
                       const std::function<bool(const Value&)>& is_settled) {
  Allowance elements(limits::kStepElements);
  for (const Value& value : graph.values) elements.spend(element_count(value.shape));
  Schedule schedule = {.graph = std::move(graph)};
  schedule.launches = backend.schedule(schedule.graph, is_settled);
  schedule.owners = find_owners(schedule);
  for (int index = 0; index < std::ssize(schedule.launches); ++index) {
    if (is_commit(schedule.launches[index])) schedule.commit.push_back(index);
  }
  ValueSet used(schedule.owners.size());
  add_owners_read_by(schedule, schedule.commit, used);
  schedule.changed_states = with_role(schedule.graph, used, Role::kState);
  const std::vector<bool> is_steady = hoist_steady_launches(schedule);

  add_owners_read_by(schedule, schedule.run, used);
  for (const ValueId output : schedule.graph.outputs) used[schedule.owners[output]] = true;
  for (const ValueId value : with_role(schedule.graph, used, Role::kComputed)) {
    if (is_steady[value]) schedule.kept.push_back(value);
  }

  ValueSet used_to_prepare(schedule.owners.size());
  add_owners_read_by(schedule, schedule.prepare, used_to_prepare);
  schedule.prepared_from = with_role(schedule.graph, used_to_prepare, Role::kState);
  add_owners_read_by(schedule, schedule.prepare, used);
  schedule.states = with_role(schedule.graph, used, Role::kState);
  const ValueIds constants = with_role(schedule.graph, used, Role::kConstant);
  schedule.kept.insert(schedule.kept.end(), constants.begin(), constants.end());
  return schedule;
}

}  // namespace hone::core
