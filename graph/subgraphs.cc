#include "graph/subgraphs.h"

#include <algorithm>
#include "graph/name_table.h"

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

std::vector<std::string_view> names_read_by(const Operator& op) {
  std::vector<std::string_view> names(op.inputs.begin(), op.inputs.end());
  for (const Model* subgraph : subgraphs_of(op)) {
    NameSet own;
    for (const Port& input : subgraph->inputs) own.add(input.name);
    for (const auto& [name, constant] : subgraph->constants) own.add(name);
    for (const Operator& inner : subgraph->operators) own.insert(inner.outputs);
    const auto read = [&](std::string_view name) {
      if (!own.contains(name)) names.push_back(name);
    };
    for (const Operator& inner : subgraph->operators)
      std::ranges::for_each(names_read_by(inner), read);
    for (const Port& output : subgraph->outputs) read(output.name);
  }
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

}  // namespace hone::core
