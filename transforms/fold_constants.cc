#include "transforms/fold_constants.h"

#include <utility>

#include "transforms/folding_room.h"
#include "transforms/lower.h"
#include "transforms/remove_dead_nodes.h"
#include "transforms/remove_dead_operators.h"

namespace hone::core {
namespace {

// Folding passes over each weight a few times, or once for each of a LoRA's ranks.
constexpr FoldingCost kCostOfAWeight = {.values = 16, .operations = 8192};

Graph graph_of_values(const Model& model, const std::set<std::string>& values,
                      const Evaluator& evaluate) {
  PromotedModel part = {model, {}};
  part.model.inputs.clear();
  keep_only(part.model, std::vector(values.begin(), values.end()));
  Graph graph = lower(part, {}, {evaluate}).graph;
  remove_dead_nodes(graph);

  FoldingRoom room;
  for (const auto& [name, weight] : part.model.constants) {
    room.extend({kCostOfAWeight.values * weight.size(), kCostOfAWeight.operations * weight.size()});
  }
  room.spend(folding_cost(graph));
  return graph;
}

}  // namespace

void fold_constants(Model& model, const std::set<std::string>& values, const Evaluator& evaluate) {
  if (values.empty()) return;
  Graph graph = graph_of_values(model, values, evaluate);
  for (Operator& op : model.operators) {
    for (std::string& output : op.outputs) {
      if (values.contains(output)) output.clear();
    }
  }
  // The model lets go of the operands first, so that the results can take their memory.
  remove_dead_operators(model);
  std::vector<Tensor> results = evaluate(std::move(graph));
  size_t next = 0;
  for (const std::string& value : values) model.constants[value] = std::move(results.at(next++));
  remove_dead_operators(model);
}

}  // namespace hone::core
