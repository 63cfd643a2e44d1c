#include "transforms/lowering/context.h"

#include <utility>

#include "transforms/model_index.h"

namespace hone::core {

Context::Context(const PromotedModel& promoted, Lowered& lowered, BatchSize batch)
    : Builder(lowered.graph, batch),
      model_(promoted.model),
      lowered_(lowered),
      opset_(onnx_opset(promoted.model)) {
  for (const Parameter& parameter : promoted.parameters) {
    if (parameter.is_state()) state_shapes_.emplace(parameter.name, parameter.shape);
  }
}

void Context::enter(const Operator& op) {
  op_ = &op;
  lowered_.graph.origin = op.describe();
}

bool Context::has_input(size_t index) const {
  return index < op_->inputs.size() && !op_->inputs[index].empty();
}

Operand Context::input(size_t index) { return lookup(input_name(index)); }

const Tensor* Context::find_known_input(size_t index) const {
  return find_known(input_name(index));
}

const Tensor& Context::known_input(size_t index) const {
  if (const Tensor* known = find_known_input(index)) return *known;
  fail(ErrorKind::kUnsupported, "input \"", input_name(index),
       "\" has to be a constant, and cannot train or depend on the model's inputs");
}

std::optional<std::vector<int64_t>> Context::integers_argument(const std::string& attribute,
                                                               size_t index) const {
  if (has_input(index)) return known_input(index).to_integers();
  return op_->find<std::vector<int64_t>>(attribute);
}

std::optional<float> Context::float_argument(const std::string& attribute, size_t index) const {
  if (!has_input(index)) return op_->find<float>(attribute);
  const Tensor& known = known_input(index);
  if (known.size() != 1) {
    fail(ErrorKind::kBadFile, attribute, " is ", to_string(known.shape()), ", and not a scalar");
  }
  return known.to_floats().front();
}

void Context::set_output(Operand result, size_t index) {
  if (index < op_->outputs.size()) define(op_->outputs[index], std::move(result));
}

void Context::set_output(Tensor known, size_t index) {
  if (index < op_->outputs.size()) known_[op_->outputs[index]] = std::move(known);
}

void Context::follow(const Operand& statistic, const Operand& batch, Blend blend) {
  lowered_.statistics.push_back({statistic.stored, value(batch), blend, lowered_.graph.origin});
}

void Context::define(const std::string& name, Operand x) { operands_[name] = std::move(x); }

Operand Context::lookup(const std::string& name) {
  if (const auto found = operands_.find(name); found != operands_.end()) return found->second;
  if (const Tensor* known = find_known(name)) return operands_[name] = constant(*known);
  if (const auto state = state_shapes_.find(name); state != state_shapes_.end()) {
    return operand(lowered_.graph.add_state(name, state->second));
  }
  fail(ErrorKind::kUnsupported, '"', name, "\" is an optional output that hone does not compute");
}

const std::string& Context::input_name(size_t index) const {
  if (!has_input(index)) fail(ErrorKind::kBadFile, "input ", index, " is missing");
  return op_->inputs[index];
}

const Tensor* Context::find_known(const std::string& name) const {
  if (const auto found = known_.find(name); found != known_.end()) return &found->second;
  const auto found = model_.constants.find(name);
  return found == model_.constants.end() ? nullptr : &found->second;
}

int resolve_axis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    fail(ErrorKind::kBadFile, "axis ", axis, " is out of range for rank ", rank);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

}  // namespace hone::core
