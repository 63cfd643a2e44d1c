#include "graph/subgraphs.h"

namespace hone::core {

std::vector<const Model*> subgraphs_of(const Operator& op) {
  std::vector<const Model*> subgraphs;
  for (const auto& [name, attribute] : op.attributes) {
    if (const auto* held = std::get_if<std::shared_ptr<const Model>>(&attribute)) {
      subgraphs.push_back(held->get());
    }
  }
  return subgraphs;
}

std::set<std::string_view> names_read_by(const Operator& op) {
  std::set<std::string_view> names(op.inputs.begin(), op.inputs.end());
  for (const Model* subgraph : subgraphs_of(op)) {
    std::set<std::string_view> outer;
    for (const Operator& inner : subgraph->operators) outer.merge(names_read_by(inner));
    for (const Port& output : subgraph->outputs) outer.insert(output.name);
    for (const Port& input : subgraph->inputs) outer.erase(input.name);
    for (const auto& [name, constant] : subgraph->constants) outer.erase(name);
    for (const Operator& inner : subgraph->operators) {
      for (const std::string& output : inner.outputs) outer.erase(output);
    }
    names.merge(outer);
  }
  return names;
}

}  // namespace hone::core
