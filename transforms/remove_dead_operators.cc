#include "transforms/remove_dead_operators.h"

#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/name_table.h"
#include "graph/subgraphs.h"

namespace hone::core {

void remove_dead_operators(Model& model) {
  NameSet needed;
  for (const Port& output : model.outputs) needed.insert(output.name);
  const auto is_needed = [&](const std::string& name) {
    return !name.empty() && needed.contains(name);
  };
  std::vector<Operator*> live;
  for (auto op = model.operators.rbegin(); op != model.operators.rend(); ++op) {
    if (std::ranges::none_of(op->outputs, is_needed)) continue;
    live.push_back(&*op);
    for (const std::string_view name : names_read_by(*op)) needed.insert(name);
  }
  std::erase_if(model.constants, [&](const auto& constant) { return !is_needed(constant.first); });

  std::vector<Operator> kept;
  kept.reserve(live.size());
  for (auto op = live.rbegin(); op != live.rend(); ++op) kept.push_back(std::move(**op));
  model.operators = std::move(kept);
}

void keep_only(Model& model, std::span<const std::string> values) {
  model.outputs.clear();
  for (const std::string& value : values) model.outputs.push_back({value});
  remove_dead_operators(model);
}

}  // namespace hone::core
