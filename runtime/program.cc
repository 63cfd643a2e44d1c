#include "runtime/program.h"

#include <utility>

namespace hone::core {

Program::Program(const Schedule& schedule, Itinerary itinerary, Store& store)
    : itinerary_(std::move(itinerary)), kept_floats_(schedule.kept_floats()) {
  const Graph& graph = schedule.graph;
  for (const ValueId output : graph.outputs) output_shapes_.push_back(graph.shape(output));
  for (const ValueId state : schedule.prepared_from) {
    prepared_from_.push_back(&store.cell(graph.values[state].name));
  }
}

}  // namespace hone::core
