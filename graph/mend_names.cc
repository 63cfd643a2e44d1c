#include "graph/mend_names.h"

#include "graph/printable.h"

namespace hone::core {
namespace {

// Each returns whether it changed anything.
bool mend(std::string& name) {
  // safetensors keeps this one name for itself.
  std::string mended = name == "__metadata__" ? "\\x5f_metadata__" : as_utf8(name);
  name.swap(mended);
  return name != mended;
}

bool mend(Model& model);

bool mend(Operator& op) {
  bool changed = false;
  for (std::string* name : {&op.name, &op.type, &op.domain}) changed |= mend(*name);
  for (std::string& input : op.inputs) changed |= mend(input);
  for (std::string& output : op.outputs) changed |= mend(output);
  for (auto& [name, attribute] : op.attributes) {
    auto* subgraph = std::get_if<std::shared_ptr<const Model>>(&attribute);
    if (subgraph == nullptr) continue;
    if (Model copy = **subgraph; mend(copy)) {
      *subgraph = std::make_shared<const Model>(std::move(copy));
      changed = true;
    }
  }
  return changed;
}

bool mend(Model& model) {
  bool changed = false;
  for (Port& input : model.inputs) changed |= mend(input.name);
  for (Port& output : model.outputs) changed |= mend(output.name);
  for (Operator& op : model.operators) changed |= mend(op);
  std::map<std::string, Tensor> constants;
  while (!model.constants.empty()) {
    auto constant = model.constants.extract(model.constants.begin());
    changed |= mend(constant.key());
    if (const auto placed = constants.insert(std::move(constant)); !placed.inserted) {
      fail(ErrorKind::kBadFile, "two constants are named \"", placed.position->first, '"');
    }
  }
  model.constants = std::move(constants);
  return changed;
}

}  // namespace

void mend_names(Model& model) {
  if (mend(model)) verify(model);
}

}  // namespace hone::core
