#include "transforms/model_index.h"

#include <algorithm>

#include "graph/subgraphs.h"

namespace hone::core {

ModelIndex::ModelIndex(const Model& model) {
  for (const auto& [name, tensor] : model.constants) entries_[name] = {};
  for (const Port& input : model.inputs) entries_[input.name].varies = true;
  for (const Operator& op : model.operators) {
    bool any_varies = false;
    for (const std::string_view name : names_read_by(op)) {
      Entry& read = entries_[name];
      ++read.reads;
      any_varies |= read.varies;
    }
    for (const std::string& output : op.outputs) {
      if (!output.empty()) entries_[output] = {.producer = &op, .varies = any_varies};
    }
  }
  for (const Port& output : model.outputs) ++entries_[output.name].reads;
}

const Operator* ModelIndex::producer(const std::string& value) const {
  return entries_.value_or(value).producer;
}

int ModelIndex::reads(const std::string& value) const { return entries_.value_or(value).reads; }

bool ModelIndex::varies(const std::string& value) const { return entries_.value_or(value).varies; }

std::string ModelIndex::claim_name(const std::string& wanted) {
  std::string name = wanted;
  while (entries_.contains(name)) {
    name = text(wanted, '_', ++entries_[wanted].last_number);
  }
  entries_[name] = {};
  return name;
}

bool is_operator(const Operator* op, std::string_view type) {
  return op != nullptr && op->domain.empty() && op->type == type;
}

bool is_one_of(const Operator& op, std::initializer_list<std::string_view> types) {
  return op.domain.empty() && std::count(types.begin(), types.end(), op.type) > 0;
}

int64_t onnx_opset(const Model& model) {
  const auto found = model.opsets.find("");
  if (found == model.opsets.end()) fail(ErrorKind::kBadFile, "the model names no ONNX opset");
  return found->second;
}

}  // namespace hone::core
