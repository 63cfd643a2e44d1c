#include "transforms/edits/prepend_to_input.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "transforms/model_index.h"

namespace hone::core {
namespace {

void redirect_reads(Model& model, const std::string& from, const std::string& to) {
  for (Operator& op : model.operators) {
    std::replace(op.inputs.begin(), op.inputs.end(), from, to);
    for (auto& [name, attribute] : op.attributes) {
      auto* subgraph = std::get_if<std::shared_ptr<const Model>>(&attribute);
      if (subgraph == nullptr) continue;
      auto copy = std::make_shared<Model>(**subgraph);
      redirect_reads(*copy, from, to);
      for (Port& output : copy->outputs) {
        if (output.name == from) output.name = to;
      }
      *subgraph = std::move(copy);
    }
  }
}

}  // namespace

std::string prepend_to_input(Model& model, size_t input, Operator op,
                             const std::optional<Tensor>& constant) {
  const std::string& name = model.inputs[input].name;
  if (std::any_of(model.outputs.begin(), model.outputs.end(),
                  [&](const Port& output) { return output.name == name; })) {
    fail(ErrorKind::kUnsupported, "input \"", name,
         "\" is also an output, and cannot be converted");
  }
  ModelIndex index(model);
  op.inputs = {name};
  op.outputs = {index.claim_name(name + '/' + op.type)};
  std::string constant_name;
  if (constant) {
    constant_name = index.claim_name(op.outputs[0] + "/operand");
    model.constants[constant_name] = *constant;
    op.inputs.push_back(constant_name);
  }
  redirect_reads(model, name, op.outputs[0]);
  model.operators.insert(model.operators.begin(), std::move(op));
  return constant_name;
}

}  // namespace hone::core
