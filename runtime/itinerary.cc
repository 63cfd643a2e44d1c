#include "runtime/itinerary.h"

#include <algorithm>
#include <utility>

#include "runtime/buffer.h"

namespace hone::core {
namespace {

// Phones and laptops do about this many operations in the time that memory delivers a byte.
constexpr double kFlopsPerByte = 6;

CompiledLaunch compile(const Schedule& schedule, const Launch& launch, Backend& backend) {
  const Graph& graph = schedule.graph;
  const Node& anchor = launch.node;
  CompiledLaunch compiled = {.kernel = backend.compile(graph, launch), .origin = anchor.origin};
  const bool commits = changes_state(anchor.primitive);
  if (!commits) {
    for (const ValueId value : anchor.inputs) compiled.input_shapes.push_back(graph.shape(value));
    for (const ValueId value : anchor.outputs) compiled.output_shapes.push_back(graph.shape(value));
  }
  int64_t floats = 0;
  for (const ValueId value : launch.writes) floats += schedule.floats(value);
  for (const ValueId value : launch.reads) {
    const bool is_rewritten = commits && graph.values[schedule.owners[value]].role == Role::kState;
    floats += (is_rewritten ? 2 : 1) * schedule.floats(value);
  }
  compiled.bytes = static_cast<double>(bytes_of(floats));
  return compiled;
}

// A strided prologue and a formula ask for no alignment, and read past the end of nothing but a
// vector.
void mark_reads_that_need_own_memory(const Schedule& schedule, const Launch& launch,
                                     std::vector<bool>& needs) {
  const bool is_formula = launch.node.as<Relayout>() != nullptr || !launch.formula.empty();
  const bool is_strided = !launch.prologues.empty() && launch.prologues[0].is_strided;
  for (const ValueId value : launch.reads) {
    const Shape& shape = schedule.graph.values[value].shape;
    const bool is_vector = std::ranges::count(shape, 1) + 1 >= std::ssize(shape);
    if (is_formula ? is_vector : !is_strided || value != launch.prologues[0].x.image)
      needs[schedule.owners[value]] = true;
  }
}

std::vector<bool> find_values_that_need_own_memory(const Schedule& schedule) {
  std::vector<bool> needs(schedule.owners.size());
  for (const std::vector<int>* phase : {&schedule.run, &schedule.commit}) {
    for (const int index : *phase) {
      const Launch& launch = schedule.launches[index];
      if (launch.parts.empty()) mark_reads_that_need_own_memory(schedule, launch, needs);
      for (const Launch& part : launch.parts)
        mark_reads_that_need_own_memory(schedule, part, needs);
    }
  }
  return needs;
}

class ItineraryBuilder {
 public:
  ItineraryBuilder(const Schedule& schedule, Backend& backend)
      : schedule_(schedule), names_(names_of_owners(schedule)) {
    itinerary_.launches.resize(schedule.launches.size());
    for (const std::vector<int>* phase : {&schedule.prepare, &schedule.run, &schedule.commit}) {
      for (const int index : *phase) {
        itinerary_.launches[index] = compile(schedule, schedule.launches[index], backend);
        itinerary_.workspace_floats = std::max(itinerary_.workspace_floats,
                                               itinerary_.launches[index].kernel.workspace_floats);
      }
    }
    for (ValueId value = 0; value < std::ssize(schedule.graph.values); ++value) {
      floats_.push_back(schedule.floats(value));
      is_in_arena_.push_back(schedule.graph.values[value].role != Role::kState);
    }
    for (const ValueId value : schedule.kept) is_in_arena_[value] = false;
  }

  void plan_prepare(const Planner& planner) {
    TaskList list = {.floats = floats_};
    for (const int index : schedule_.prepare) list.tasks.push_back(task_of(index));
    for (const Plan::Step& step : plan(planner, list)) {
      itinerary_.prepare.push_back(call_of(schedule_.prepare[step.task], list, step));
    }
  }

  // The planner sees one task that writes the inputs, the run, and one task for the whole commit:
  // no repeat may come after the state has begun to change.
  void plan_step(const Planner& planner) {
    TaskList list = {.tasks = {{.writes = schedule_.graph.inputs}}, .floats = floats_};
    for (const int index : schedule_.run) list.tasks.push_back(task_of(index));
    list.tasks.push_back(closing_task());

    const std::vector<Plan::Step> steps = plan(planner, list);
    add_inputs(steps.front());
    for (const Plan::Step& step : std::span(steps).subspan(1, steps.size() - 2)) {
      itinerary_.step.push_back(call_of(schedule_.run[step.task - 1], list, step));
    }
    itinerary_.commit_start = itinerary_.step.size();
    for (const int index : schedule_.commit) {
      itinerary_.step.push_back({.launch = index, .scratch_offset = steps.back().scratch_offset});
    }
  }

  Itinerary finish() && { return std::move(itinerary_); }

 private:
  void add_owners_in_arena(const ValueIds& values, ValueIds& list) const {
    for (const ValueId value : values) {
      if (is_in_arena_[schedule_.owners[value]]) list.push_back(schedule_.owners[value]);
    }
  }

  [[nodiscard]] Task task_of(int index) const {
    const CompiledLaunch& compiled = itinerary_.launches[index];
    Task task = {.scratch_floats = compiled.kernel.scratch_floats,
                 .cost = compiled.cost(),
                 .repeatable = true};
    add_owners_in_arena(schedule_.launches[index].reads, task.reads);
    add_owners_in_arena(schedule_.launches[index].writes, task.writes);
    return task;
  }

  [[nodiscard]] Task closing_task() const {
    Task task;
    add_owners_in_arena(schedule_.graph.outputs, task.reads);
    for (const int index : schedule_.commit) {
      add_owners_in_arena(schedule_.launches[index].reads, task.reads);
      task.scratch_floats =
          std::max(task.scratch_floats, itinerary_.launches[index].kernel.scratch_floats);
    }
    return task;
  }

  std::vector<Plan::Step> plan(const Planner& planner, TaskList& list) {
    list.reserved_floats = itinerary_.workspace_floats;
    Plan plan = planner(list);
    itinerary_.arena_floats = std::max(itinerary_.arena_floats, plan.arena_floats);
    return std::move(plan.steps);
  }

  [[nodiscard]] Itinerary::Call call_of(int launch, const TaskList& list,
                                        const Plan::Step& step) const {
    Itinerary::Call call = {.launch = launch, .scratch_offset = step.scratch_offset};
    const ValueIds& writes = list.tasks[step.task].writes;
    for (size_t i = 0; i < writes.size(); ++i) {
      for (const ValueId name : names_[writes[i]]) {
        call.results.push_back({name, step.write_offsets[i]});
      }
    }
    return call;
  }

  void add_inputs(const Plan::Step& step) {
    const std::vector<bool> needs_own_memory = find_values_that_need_own_memory(schedule_);
    for (size_t i = 0; i < step.write_offsets.size(); ++i) {
      const ValueId input = schedule_.graph.inputs[i];
      itinerary_.inputs.push_back({names_[input], step.write_offsets[i], !needs_own_memory[input]});
    }
  }

  const Schedule& schedule_;
  std::vector<ValueIds> names_;
  std::vector<int64_t> floats_;  // by ValueId
  std::vector<bool> is_in_arena_;
  Itinerary itinerary_;
};

}  // namespace

double CompiledLaunch::cost() const { return kernel.flops + kFlopsPerByte * bytes; }

Itinerary make_itinerary(const Schedule& schedule, Backend& backend, const Planner& planner) {
  ItineraryBuilder builder(schedule, backend);
  builder.plan_prepare(planner);
  builder.plan_step(planner);
  return std::move(builder).finish();
}

std::vector<ValueIds> names_of_owners(const Schedule& schedule) {
  std::vector<ValueIds> names(schedule.owners.size());
  for (ValueId value = 0; value < std::ssize(names); ++value) {
    names[schedule.owners[value]].push_back(value);
  }
  return names;
}

}  // namespace hone::core
