#include "runtime/run_once.h"

#include <utility>

#include "runtime/program.h"
#include "runtime/reference/reference_backend.h"

namespace hone::core {

std::vector<Tensor> run_once(Graph graph, Backend& backend) {
  const Schedule schedule =
      make_schedule(std::move(graph), backend, [](const Value&) { return true; });
  const Planner planner = [](const TaskList& list) { return plan_arena(list); };
  Store no_state;
  const std::unique_ptr<Program> program =
      backend.load(schedule, make_itinerary(schedule, backend, planner), no_state);
  const std::unique_ptr<Arena> arena = backend.allocate_arena(program->itinerary().arena_floats);
  program->start(*arena, {});
  program->run();

  std::vector<Tensor> outputs;
  outputs.reserve(schedule.graph.outputs.size());
  for (size_t i = 0; i < schedule.graph.outputs.size(); ++i) {
    outputs.push_back(Tensor::of_floats(program->output_shape(i), program->output(i)));
  }
  return outputs;
}

std::vector<Tensor> evaluate_on_reference_backend(Graph graph) {
  return run_once(std::move(graph), *make_reference_backend());
}

}  // namespace hone::core
