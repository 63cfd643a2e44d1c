#include "transforms/lowering/context.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace hone::core {

Context::Context(const PromotedModel& promoted, const CompileTime& compile_time, Lowered& lowered,
                 BatchSize batch)
    : Builder(lowered.graph, batch),
      model_(promoted.model),
      lowered_(lowered),
      opset_(onnx_opset(promoted.model)),
      index_(model_),
      known_(*this, compile_time) {
  for (const Parameter& parameter : promoted.parameters) {
    if (parameter.is_state()) state_shapes_[parameter.name] = &parameter.shape;
  }
  for (const Operator& op : model_.operators) {
    for (const std::string_view type : {"Cast", "Ceil", "Equal", "Floor"}) {
      if (is_operator(&op, type)) rounded_.insert(op.inputs);
    }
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

std::vector<Operand> Context::inputs() {
  std::vector<Operand> operands = {input(0)};
  while (operands.size() < op_->inputs.size()) operands.push_back(input(operands.size()));
  return operands;
}

Tensor Context::known_input(size_t index, AtBatch batch) {
  // Straight from the model, an integer is exact at any size.
  const auto constant = model_.constants.find(input_name(index));
  if (constant != model_.constants.end()) return constant->second;
  const Operand x = input(index);
  Tensor known = require_known(x, text("input \"", input_name(index), '"'), batch);
  limits::kListLength.check(known.size());
  return known;
}

Tensor Context::require_known(const Operand& x, std::string_view what, AtBatch batch) {
  if (std::optional<Tensor> known = known_.compute(x, batch)) return *std::move(known);
  fail(ErrorKind::kUnsupported, what,
       " has to be a constant, or follow from shapes and inputs of up to ", kLargestDecidingInput,
       " elements. It cannot train");
}

int64_t Context::known_integer(size_t index) { return known_single(index).to_integers().front(); }

std::optional<Tensor> Context::find_known(const Operand& x) {
  return x.known ? known_.compute_if_cheap(x) : std::nullopt;
}

std::optional<float> Context::known_scalar(const Operand& x) {
  const std::optional<Tensor> known = x.size() == 1 ? find_known(x) : std::nullopt;
  return known ? std::optional(known->floats().front()) : std::nullopt;
}

std::optional<Shape> Context::integers_argument(const std::string& attribute, size_t index,
                                                AtBatch batch) {
  if (has_input(index)) return known_input(index, batch).to_integers();
  return op_->find<Shape>(attribute);
}

std::optional<float> Context::float_argument(const std::string& attribute, size_t index) {
  if (!has_input(index)) return op_->find<float>(attribute);
  return known_single(index).to_floats().front();
}

Operand Context::extents_of(const Operand& x) {
  Operand extents = constant(Tensor::of_integers({x.rank()}, x.shape));
  extents.counts_samples = x.batch || x.counts_samples;
  const Shape in_file = shape_in_file(x);
  known_.assume(extents.stored, AtBatch::kInFile,
                Tensor::of_floats({x.rank()}, std::vector<float>(in_file.begin(), in_file.end())));
  return extents;
}

Operand Context::random_key() {
  if (lowered_.random_key == kNoValue) {
    lowered_.random_key = lowered_.graph.add_input("random key", {2});
    lowered_.graph.inputs.pop_back();
  }
  return operand(lowered_.random_key);
}

bool Context::output_is_read(size_t index) const {
  return index < op_->outputs.size() && !op_->outputs[index].empty() &&
         index_.reads(op_->outputs[index]) > 0;
}

void Context::set_output(Operand result, size_t index) {
  if (index < op_->outputs.size()) define(op_->outputs[index], std::move(result));
}

void Context::follow(const Operand& statistic, const Operand& batch, Blend blend) {
  lowered_.statistics.push_back({statistic.stored, value(batch), blend, lowered_.graph.origin});
}

void Context::define(const std::string& name, Operand x) {
  check_size(x.shape);
  operands_[name] = std::move(x);
}

Operand Context::lookup(const std::string& name) {
  if (const Operand* found = operands_.find(name)) return *found;
  if (const auto found = model_.constants.find(name); found != model_.constants.end()) {
    return operands_[name] = constant(found->second);
  }
  if (const Shape* shape = state_shapes_.value_or(name)) {
    return operand(lowered_.graph.add_state(name, *shape));
  }
  fail(ErrorKind::kUnsupported, '"', name, "\" is an optional output that hone does not compute");
}

Tensor Context::known_single(size_t index) {
  Tensor known = known_input(index);
  if (known.size() != 1) {
    fail(ErrorKind::kBadFile, "input \"", input_name(index), "\" is ", to_string(known.shape()),
         ", and not a scalar");
  }
  return known;
}

const std::string& Context::input_name(size_t index) const {
  if (!has_input(index)) fail(ErrorKind::kBadFile, "input ", index, " is missing");
  return op_->inputs[index];
}

int resolve_axis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    fail(ErrorKind::kBadFile, "axis ", axis, " is out of range for rank ", rank);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::vector<int> resolve_axes(const Shape& axes, int rank) {
  std::vector<int> resolved;
  for (const int64_t axis : axes) {
    resolved.push_back(resolve_axis(axis, rank));
    if (std::count(resolved.begin(), resolved.end(), resolved.back()) > 1) {
      fail(ErrorKind::kBadFile, "the axes ", to_string(axes), " name one twice");
    }
  }
  return resolved;
}

std::vector<int> axes_between(int first, int end) {
  std::vector<int> axes(std::max(end - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

}  // namespace hone::core
