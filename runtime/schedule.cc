#include "runtime/schedule.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "graph/limits.h"

namespace hone::core {
namespace {

using ValueSet = std::set<ValueId>;

bool is_view(const Launch& launch) { return launch.node.is_view(); }

bool is_commit(const Launch& launch) { return changes_state(launch.node.primitive); }

std::vector<ValueId> find_owners(const Schedule& schedule) {
  std::vector<ValueId> owners(schedule.graph.values.size());
  std::iota(owners.begin(), owners.end(), 0);
  for (const Launch& launch : schedule.launches) {
    const Node& node = launch.node;
    if (is_view(launch)) owners[node.outputs[0]] = owners[node.inputs[0]];
  }
  return owners;
}

ValueSet owners_read_by(const Schedule& schedule, const std::vector<int>& phase) {
  ValueSet read;
  for (const int index : phase) {
    for (const ValueId value : schedule.launches[index].reads) read.insert(schedule.owners[value]);
  }
  return read;
}

std::vector<ValueId> with_role(const Graph& graph, const ValueSet& values, Role role) {
  std::vector<ValueId> chosen;
  std::copy_if(values.begin(), values.end(), std::back_inserter(chosen),
               [&](ValueId value) { return graph.values[value].role == role; });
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
  ValueSet used = owners_read_by(schedule, schedule.commit);
  schedule.changed_states = with_role(schedule.graph, used, Role::kState);
  const std::vector<bool> is_steady = hoist_steady_launches(schedule);

  used.merge(owners_read_by(schedule, schedule.run));
  for (const ValueId output : schedule.graph.outputs) used.insert(schedule.owners[output]);
  schedule.kept = with_role(schedule.graph, used, Role::kComputed);
  std::erase_if(schedule.kept, [&](ValueId value) { return !is_steady[value]; });

  ValueSet used_to_prepare = owners_read_by(schedule, schedule.prepare);
  schedule.prepared_from = with_role(schedule.graph, used_to_prepare, Role::kState);
  used.merge(used_to_prepare);
  schedule.states = with_role(schedule.graph, used, Role::kState);
  const std::vector<ValueId> constants = with_role(schedule.graph, used, Role::kConstant);
  schedule.kept.insert(schedule.kept.end(), constants.begin(), constants.end());
  return schedule;
}

}  // namespace hone::core
