#include "transforms/remove_dead_operators.h"

#include <algorithm>
#include <unordered_set>

#include "graph/subgraphs.h"

namespace hone::core {

void remove_dead_operators(Model& model) {
  std::unordered_set<std::string> needed;
  for (const Port& output : model.outputs) needed.insert(output.name);
  const auto is_needed = [&](const std::string& name) {
    return !name.empty() && needed.contains(name);
  };
  const auto is_live = [&](const Operator& op) {
    return std::any_of(op.outputs.begin(), op.outputs.end(), is_needed);
  };
  for (auto op = model.operators.rbegin(); op != model.operators.rend(); ++op) {
    if (!is_live(*op)) continue;
    for (const std::string_view name : names_read_by(*op)) needed.emplace(name);
  }
  std::erase_if(model.operators, [&](const Operator& op) { return !is_live(op); });
  std::erase_if(model.constants, [&](const auto& constant) { return !is_needed(constant.first); });
}

}  // namespace hone::core
