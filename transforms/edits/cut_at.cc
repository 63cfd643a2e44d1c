#include "transforms/edits/cut_at.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "graph/name_list.h"
#include "transforms/inline_constants.h"
#include "transforms/model_index.h"
#include "transforms/remove_dead_operators.h"

namespace hone::core {
namespace {

using TensorTypes = std::unordered_map<std::string, DataType>;

constexpr size_t kMostListedTensors = 12;

DataType result_type(const Operator& op, size_t output, const TensorTypes& types) {
  if (is_one_of(op, {"ArgMax", "ArgMin", "NonMaxSuppression", "NonZero", "Shape", "Size"}) ||
      (output == 1 && is_one_of(op, {"MaxPool", "TopK"}))) {
    return DataType::kInt64;
  }
  if (is_one_of(op,
                {"Equal", "Greater", "GreaterOrEqual", "IsInf", "IsNaN", "Less", "LessOrEqual"}) ||
      (output == 1 && op.type == "Dropout")) {
    return DataType::kBool;
  }
  if (op.type == "Cast") return static_cast<DataType>(op.find<int64_t>("to").value_or(1));
  if (is_one_of(op, {"Constant", "ConstantOfShape"}))
    return constant_value(op).value_or(Tensor()).type();
  if (op.type == "If") {
    const auto branch = op.find<std::shared_ptr<const Model>>("then_branch");
    const bool is_declared = branch && output < (*branch)->outputs.size();
    return is_declared ? (*branch)->outputs[output].type : DataType::kFloat32;
  }
  const size_t like = is_one_of(op, {"CastLike", "Where"}) ? 1 : 0;
  const auto found = like < op.inputs.size() ? types.find(op.inputs[like]) : types.end();
  return found != types.end() ? found->second : DataType::kFloat32;
}

TensorTypes tensor_types(const Model& model) {
  TensorTypes types;
  for (const Port& input : model.inputs) types[input.name] = input.type;
  for (const auto& [name, tensor] : model.constants) types[name] = tensor.type();
  for (const Operator& op : model.operators) {
    for (size_t i = 0; i < op.outputs.size(); ++i) {
      if (!op.outputs[i].empty()) types[op.outputs[i]] = result_type(op, i, types);
    }
  }
  return types;
}

// Offers the last results that vary, as a cut is mostly near the end; those that hold the name, if
// any.
[[noreturn]] void refuse_tensor(const Model& model, const std::string& name) {
  const ModelIndex index(model);
  std::vector<std::string> all;
  std::vector<std::string> similar;
  for (const Operator& op : model.operators) {
    if (op.outputs.empty() || !index.varies(op.outputs[0])) continue;
    all.push_back(text('"', op.outputs[0], "\" (", op.type, ')'));
    if ((all.back() + op.name).find(name) != std::string::npos) similar.push_back(all.back());
  }
  const std::span<const std::string> offered = similar.empty() ? all : similar;
  NameList list;
  for (const std::string& entry : offered.last(std::min(offered.size(), kMostListedTensors)))
    list.add(entry);
  fail(ErrorKind::kInvalidArgument, "the model has no tensor \"", name, "\" to end at. The last ",
       similar.empty() ? "ones" : "similar ones", " are ", list.str());
}

std::unordered_map<std::string, Port> outputs_by_name(const Model& model) {
  std::unordered_map<std::string, Port> ports;
  for (const Port& port : model.outputs) ports.emplace(port.name, port);
  return ports;
}

}  // namespace

void add_outputs(Model& model, std::span<const std::string> tensors) {
  if (tensors.empty()) return;
  const TensorTypes types = tensor_types(model);
  const auto own = outputs_by_name(model);
  std::unordered_set<std::string> given;
  for (const std::string& name : tensors) {
    if (!types.contains(name)) refuse_tensor(model, name);
    if (!given.insert(name).second) {
      fail(ErrorKind::kInvalidArgument, "the output \"", name, "\" is given twice");
    }
    if (!own.contains(name)) model.outputs.push_back({name, types.at(name)});
  }
}

void cut_at(PromotedModel& promoted, std::span<const std::string> outputs) {
  Model& model = promoted.model;
  const auto all = outputs_by_name(model);
  model.outputs.clear();
  for (const std::string& name : outputs) model.outputs.push_back(all.at(name));
  remove_dead_operators(model);

  const ModelIndex index(model);
  const auto is_cut_off = [&](const auto& value) { return index.reads(value.name) == 0; };
  std::erase_if(model.inputs, is_cut_off);
  std::erase_if(promoted.parameters, [&](const Parameter& parameter) {
    return is_cut_off(parameter) && !parameter.is_state();
  });
  for (Parameter& parameter : promoted.parameters) {
    if (is_cut_off(parameter)) parameter.freeze("beyond the chosen outputs");
  }
}

}  // namespace hone::core
