#include "transforms/append_optimizer.h"

#include <utility>

namespace hone::core {

std::vector<std::string> slot_names(const Optimizer& optimizer, const std::string& parameter) {
  std::vector<std::string> names;
  if (optimizer.moments() == 1) names = {"hone/momentum_buffer/" + parameter};
  if (optimizer.moments() == 2)
    names = {"hone/exp_avg/" + parameter, "hone/exp_avg_sq/" + parameter};
  if (optimizer.keeps_gradient) names.push_back("hone/grad/" + parameter);
  return names;
}

void append_optimizer(Graph& graph, const std::vector<ValueId>& parameters,
                      const std::vector<ValueId>& gradients, const Optimizer& optimizer,
                      ValueId schedule) {
  std::vector<ValueId> inputs = {schedule};
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (gradients.at(i) == kNoValue) continue;
    inputs.push_back(parameters[i]);
    inputs.push_back(gradients[i]);
    for (const std::string& name : slot_names(optimizer, graph.values[parameters[i]].name)) {
      inputs.push_back(graph.add_state(name, graph.shape(parameters[i])));
    }
  }
  std::string origin = std::exchange(graph.origin, "optimizer");
  graph.add_node(Update{optimizer}, std::move(inputs));
  graph.origin = std::move(origin);
}

}  // namespace hone::core
