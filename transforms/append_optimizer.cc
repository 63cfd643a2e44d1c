#include "transforms/append_optimizer.h"

#include <string_view>
#include <utility>

#include "graph/error.h"

namespace hone::core {
namespace {

std::string_view slot_name(const Optimizer& optimizer, int slot) {
  if (optimizer.kind == Optimizer::Kind::kSgd) return "momentum_buffer";
  return slot == 0 ? "exp_avg" : "exp_avg_sq";
}

}  // namespace

void append_optimizer(Graph& graph, const std::vector<ValueId>& parameters,
                      const std::vector<ValueId>& gradients, const Optimizer& optimizer,
                      ValueId schedule) {
  std::vector<ValueId> inputs = {schedule};
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (gradients.at(i) == kNoValue) continue;
    inputs.push_back(parameters[i]);
    inputs.push_back(gradients[i]);
    for (int slot = 0; slot < optimizer.slots(); ++slot) {
      const std::string name =
          text("hone/", slot_name(optimizer, slot), "/", graph.values[parameters[i]].name);
      inputs.push_back(graph.add_state(name, graph.shape(parameters[i])));
    }
  }
  std::string origin = std::exchange(graph.origin, "optimizer");
  graph.add_node(Update{optimizer}, std::move(inputs));
  graph.origin = std::move(origin);
}

}  // namespace hone::core
