#include "runtime/run_once.h"

#include <utility>

#include "runtime/program.h"
#include "runtime/reference/reference_backend.h"

namespace hone::core {

std::vector<Tensor> run_once(Graph graph, Backend& backend, std::span<const ArrayView> inputs,
                             Store& store) {
  const auto is_settled = [&](const Value& value) { return store.layout(value.name) != nullptr; };
  for (const auto& [name, state] : graph.states) {
    if (is_settled(graph.values[state])) graph.values[state].layout = *store.layout(name);
  }
  Schedule schedule = make_schedule(std::move(graph), backend, is_settled);
  store.place(schedule.state_values());
  const Planner planner = [](const TaskList& list) { return plan_arena(list); };
  const std::unique_ptr<Program> program =
      backend.load(schedule, make_itinerary(schedule, backend, planner), store);
  const size_t output_count = schedule.graph.outputs.size();
  schedule = {};  // frees the constants, of which the program has its own copies
  const std::unique_ptr<Arena> arena = backend.allocate_arena(program->itinerary().arena_floats);
  program->start(*arena, inputs);
  program->run();

  std::vector<Tensor> outputs;
  outputs.reserve(output_count);
  for (size_t i = 0; i < output_count; ++i) {
    outputs.push_back(Tensor::of_floats(program->output_shape(i), program->output(i)));
  }
  program->commit();
  return outputs;
}

std::vector<Tensor> run_once(Graph graph, Backend& backend) {
  Store no_state;
  return run_once(std::move(graph), backend, {}, no_state);
}

std::vector<Tensor> evaluate_on_reference_backend(Graph graph) {
  return run_once(std::move(graph), *make_reference_backend());
}

}  // namespace hone::core
