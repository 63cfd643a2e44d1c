#include "transforms/inline_constants.h"

#include <utility>

#include "transforms/model_index.h"

namespace hone::core {
namespace {

std::optional<Tensor> spelled_constant(const Model& model, const Operator& op) {
  if (op.outputs.size() != 1) return std::nullopt;
  if (is_operator(&op, "Constant")) return constant_value(op);
  if (is_operator(&op, "Identity") && op.inputs.size() == 1) {
    const auto source = model.constants.find(op.inputs[0]);
    if (source != model.constants.end()) return source->second;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Tensor> constant_value(const Operator& op) {
  if (const auto value = op.find<float>("value_float")) {
    return Tensor::of_floats({}, std::span(&*value, 1));
  }
  if (const auto value = op.find<int64_t>("value_int")) {
    return Tensor::of_integers({}, std::span(&*value, 1));
  }
  if (const auto values = op.find<std::vector<float>>("value_floats")) {
    return Tensor::of_floats({std::ssize(*values)}, *values);
  }
  if (const auto values = op.find<Integers>("value_ints")) {
    return Tensor::of_integers({std::ssize(*values)}, *values);
  }
  return op.find<Tensor>("value");
}

void inline_constants(Model& model) {
  std::vector<Operator> remaining;
  for (Operator& op : model.operators) {
    if (std::optional<Tensor> value = spelled_constant(model, op)) {
      model.constants[op.outputs[0]] = *std::move(value);
    } else {
      remaining.push_back(std::move(op));
    }
  }
  model.operators = std::move(remaining);
}

}  // namespace hone::core
