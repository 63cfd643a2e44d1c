#include "transforms/promote_parameters.h"

#include <fnmatch.h>

#include <cstring>
#include <utility>

#include "graph/name_table.h"
#include "transforms/branches.h"
#include "transforms/check_operators.h"
#include "transforms/inline_constants.h"
#include "transforms/model_index.h"
#include "transforms/remove_dead_operators.h"
#include "transforms/split_fused_operators.h"
#include "transforms/tuning/select_parameters.h"
#include "transforms/use_float32.h"

namespace hone::core {
namespace {

using Status = Parameter::Status;

// Before the selection, every weight counts as trained.
Parameter describe(const std::string& name, const Tensor& tensor, const Purpose& purpose) {
  Parameter parameter = {name, tensor.shape(), Status::kConstant, std::string(purpose.reason),
                         purpose.start};
  if (purpose.kind == Purpose::Kind::kFixed) return parameter;
  parameter.status =
      purpose.kind == Purpose::Kind::kStatistic ? Status::kStatistic : Status::kTrained;
  return parameter;
}

bool is_sharable(Purpose::Kind kind) {
  return kind == Purpose::Kind::kFixed || kind == Purpose::Kind::kSharableWeight;
}

// Lists the float constants, after giving each use that may not share one a copy of its own. The
// name stays with the first use as state, so that a checkpoint has it under the file's name.
std::vector<Parameter> separate_parameters(Model& model) {
  const std::vector<ConstantUse> uses = constant_uses(model);
  NameMap<const ConstantUse*> owners;
  for (const ConstantUse& use : uses) {
    const ConstantUse*& owner = owners[model.operators[use.reader].inputs[use.slot]];
    if (owner == nullptr || (owner->purpose.kind == Purpose::Kind::kFixed &&
                             use.purpose.kind != Purpose::Kind::kFixed)) {
      owner = &use;
    }
  }

  ModelIndex index(model);
  std::vector<Parameter> parameters;
  std::map<Purpose::Kind, NameMap<std::string>> latest_names;
  for (const ConstantUse& use : uses) {
    Operator& reader = model.operators[use.reader];
    std::string& input = reader.inputs[use.slot];
    std::string& name = latest_names[use.purpose.kind][input];
    if (name.empty() || !is_sharable(use.purpose.kind)) {
      const std::string& consumer = reader.name.empty() ? reader.outputs[0] : reader.name;
      name = owners.at(input) == &use ? input : index.claim_name(text(input, '@', consumer));
      const Tensor& tensor = model.constants.emplace(name, model.constants.at(input)).first->second;
      parameters.push_back(describe(name, tensor, use.purpose));
    }
    input = name;
  }
  // Those that only an output or a subgraph reads. The index knows no reads of the copies.
  for (const auto& [name, tensor] : model.constants) {
    if (is_floating(tensor.type()) && index.reads(name) > 0 && !owners.contains(name)) {
      parameters.push_back(
          describe(name, tensor, {Purpose::Kind::kFixed, "not a layer's operand"}));
    }
  }
  return parameters;
}

}  // namespace

bool glob_matches(const std::string& pattern, const std::string& name) {
  const bool is_glob = std::strpbrk(pattern.c_str(), "*?[\\") != nullptr;
  return pattern == name || (is_glob && fnmatch(pattern.c_str(), name.c_str(), 0) == 0);
}

void Parameter::freeze(const std::string& why) {
  if (!trains()) return;
  status = Status::kFrozen;
  reason += ", " + why;
}

Promotion promote_parameters(Model model, const ParameterSelection& selection) {
  flatten_branches(model);
  verify(model);
  split_fused_operators(model);
  use_float32(model);
  inline_constants(model);
  remove_dead_operators(model);
  check_operators(model);
  std::vector<Parameter> parameters = separate_parameters(model);

  Weights weights;
  for (const Parameter& parameter : parameters) {
    if (parameter.is_state()) weights.insert(model.constants.extract(parameter.name));
  }
  Promotion promotion = {{std::move(model), std::move(parameters)}, std::move(weights)};
  lift_constants(promotion, selection.train, Status::kTrained);
  select_parameters(promotion.promoted, selection);
  return promotion;
}

}  // namespace hone::core
