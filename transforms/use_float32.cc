#include "transforms/use_float32.h"

#include <map>
#include <string>
#include <vector>

#include "transforms/model_index.h"

namespace hone::core {
namespace {

bool is_other_float(DataType type) {
  return type == DataType::kFloat16 || type == DataType::kBfloat16 || type == DataType::kFloat64;
}

void convert_to_float32(Tensor& tensor) {
  if (is_other_float(tensor.type())) tensor = Tensor::of_floats(tensor.shape(), tensor.to_floats());
}

Operator cast_operator(const std::string& from, const std::string& to, DataType type) {
  return {"Cast", {from}, {to}, {{"to", static_cast<int64_t>(type)}}};
}

}  // namespace

void use_float32(Model& model) {
  ModelIndex index(model);
  std::map<std::string, std::string> inner_names;
  std::vector<Operator> first;
  std::vector<Operator> last;
  for (const Port& port : model.inputs) {
    if (!is_other_float(port.type)) continue;
    const std::string& inner = inner_names[port.name] = index.claim_name(port.name + "/float32");
    first.push_back(cast_operator(port.name, inner, DataType::kFloat32));
  }
  for (const Port& port : model.outputs) {
    if (!is_other_float(port.type) || inner_names.contains(port.name)) continue;
    const std::string& inner = inner_names[port.name] = index.claim_name(port.name + "/float32");
    last.push_back(cast_operator(inner, port.name, port.type));
    if (auto constant = model.constants.extract(port.name))
      model.constants[inner] = constant.mapped();
  }

  for (auto& [name, tensor] : model.constants) convert_to_float32(tensor);
  for (Operator& op : model.operators) {
    for (auto* names : {&op.inputs, &op.outputs}) {
      for (std::string& name : *names) {
        if (const auto inner = inner_names.find(name); inner != inner_names.end())
          name = inner->second;
      }
    }
    for (auto& [name, attribute] : op.attributes) {
      if (auto* tensor = std::get_if<Tensor>(&attribute)) convert_to_float32(*tensor);
    }
    if (is_operator(&op, "Cast") &&
        is_other_float(static_cast<DataType>(op.find<int64_t>("to").value_or(0)))) {
      op.attributes["to"] = static_cast<int64_t>(DataType::kFloat32);
    }
  }
  model.operators.insert(model.operators.begin(), first.begin(), first.end());
  model.operators.insert(model.operators.end(), last.begin(), last.end());
}

}  // namespace hone::core
