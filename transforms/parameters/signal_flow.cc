#include "transforms/parameters/signal_flow.h"

#include <algorithm>
#include <string_view>
#include <vector>

#include "graph/subgraphs.h"
#include "transforms/parameters/purpose.h"

namespace hone::core {
namespace {

// Whether the output holds elements of the first input and nothing else.
bool rearranges(const Operator& op) {
  return is_one_of(op, {"Cast", "Expand", "Flatten", "Gather", "Identity", "Reshape", "Slice",
                        "Squeeze", "Tile", "Transpose", "Unsqueeze"});
}

bool squares(const Operator& op) {
  return is_operator(&op, "Pow") ||
         (is_operator(&op, "Mul") && op.inputs.size() == 2 && op.inputs[0] == op.inputs[1]);
}
}  // namespace

bool passes_on(const Operator& op, size_t slot) {
  if (is_operator(&op, "If")) return slot > 0;
  return is_operator(&op, "Concat") || (slot == 0 && (rearranges(op) || is_operator(&op, "Split")));
}

bool is_arithmetic(const Operator& op) {
  return is_one_of(op, {"Add", "Sub", "Mul", "Div"}) && op.inputs.size() == 2;
}

SignalFlow::SignalFlow(const Model& model, const ModelIndex& index) : index_(index) {
  for (const auto& [name, tensor] : model.constants) {
    if (is_floating(tensor.type())) sources_[name] = &tensor;
  }
  for (const Port& input : model.inputs) signals_.insert(input.name);
  for (const Operator& op : model.operators) note_sources_and_signals(op);
  for (auto op = model.operators.rbegin(); op != model.operators.rend(); ++op) note_readers(*op);
  for (const Operator& op : model.operators) note_layers(op);
}

bool SignalFlow::is_filled(const Operator& op, size_t slot, float value) const {
  const Tensor* tensor = source(op, slot);
  return tensor != nullptr && std::ranges::count(tensor->to_floats(), value) == tensor->size();
}

bool SignalFlow::feeds_a_layer(const Operator& op) const { return writes_any(op, before_layer_); }

bool SignalFlow::reads_any(const Operator& op, const NameSet& names) {
  return std::ranges::any_of(names_read_by(op),
                             [&](std::string_view name) { return names.contains(name); });
}
bool SignalFlow::writes_any(const Operator& op, const NameSet& names) {
  return std::any_of(op.outputs.begin(), op.outputs.end(), [&](const std::string& output) {
    return !output.empty() && names.contains(output);
  });
}

const Tensor* SignalFlow::source(const Operator& op, size_t slot) const {
  return slot < op.inputs.size() ? sources_.value_or(op.inputs[slot]) : nullptr;
}
bool SignalFlow::carries_signal(const Operator& op) const { return writes_any(op, signals_); }

bool SignalFlow::is_unbiased_conv(const Operator& op) const {
  if (!is_operator(&op, "Conv")) return false;
  return op.inputs.size() < 3 || op.inputs[2].empty() || is_filled(op, 2, 0);
}
bool SignalFlow::is_linear(const Operator& op) const {
  const bool scales = is_one_of(op, {"Mul", "Div"}) && source(op, 1) != nullptr;
  return rearranges(op) || scales || is_unbiased_conv(op) ||
         is_one_of(op, {"Concat", "If", "Neg", "Pad", "Split"});
}
bool SignalFlow::is_filter_bank(const Operator& op) const {
  return is_unbiased_conv(op) && writes_any(op, before_magnitude_) && !reads_any(op, nonlinear_);
}
bool SignalFlow::is_layer(const Operator& op) const {
  const auto has_operand = [&](const LayerOperand& operand) {
    return is_operator(&op, operand.type) && source(op, operand.slot) != nullptr;
  };
  return carries_signal(op) && std::ranges::any_of(layer_operands(), has_operand) &&
         !is_filter_bank(op);
}

bool SignalFlow::divides_by_a_signal(const Operator* op) const {
  return op != nullptr && is_one_of(*op, {"Div", "Reciprocal"}) && !op->inputs.empty() &&
         signals_.contains(op->inputs.back());
}
bool SignalFlow::normalises(const Operator& op) const {
  const auto is_inverse = [&](const std::string& input) {
    return divides_by_a_signal(index_.producer(input));
  };
  return divides_by_a_signal(&op) ||
         (is_operator(&op, "Mul") && std::any_of(op.inputs.begin(), op.inputs.end(), is_inverse));
}
void SignalFlow::note_sources_and_signals(const Operator& op) {
  if (op.outputs.empty()) return;
  // Learned queries, repeated for each sample, are a signal from their first layer on.
  const bool projects_queries = is_one_of(op, {"Gemm", "MatMul"}) && source(op, 0) != nullptr &&
                                source(op, 1) != nullptr && index_.varies(op.outputs[0]);
  if (!(reads_any(op, signals_) || projects_queries) || is_one_of(op, {"Shape", "Size"})) {
    for (size_t slot = op.inputs.size(); slot-- > 0;) {
      if (!passes_on(op, slot) || source(op, slot) == nullptr) continue;
      for (const std::string& output : op.outputs) {
        if (!output.empty()) sources_[output] = source(op, slot);
      }
    }
    return;
  }
  for (const std::string& output : op.outputs) {
    if (!output.empty()) signals_.insert(output);
  }
  if (!is_linear(op) ||
      (rearranges(op) ? nonlinear_.contains(op.inputs[0]) : reads_any(op, nonlinear_))) {
    nonlinear_.insert(op.outputs);
  }
}

void SignalFlow::note_readers(const Operator& op) {
  const auto mark_inputs = [&](NameSet& names) {
    for (const std::string_view name : names_read_by(op)) names.add(name);
  };
  const bool sums = is_one_of(op, {"Add", "ReduceSum"}) || rearranges(op);
  if (is_operator(&op, "Sqrt") || (sums && writes_any(op, before_root_))) mark_inputs(before_root_);
  if ((squares(op) && writes_any(op, before_root_)) ||
      (is_linear(op) && writes_any(op, before_magnitude_))) {
    mark_inputs(before_magnitude_);
  }
  if (is_layer(op) || writes_any(op, before_layer_)) mark_inputs(before_layer_);
}

void SignalFlow::note_layers(const Operator& op) {
  if (op.outputs.empty() || op.outputs[0].empty()) return;
  if (is_layer(op) || reads_any(op, after_layer_)) {
    for (const std::string& output : op.outputs) {
      if (!output.empty()) after_layer_.insert(output);
    }
  }
  const bool with_constant = source(op, 0) != nullptr || source(op, 1) != nullptr;
  const bool continues = rearranges(op) || (is_arithmetic(op) && with_constant);
  if (is_layer(op) || normalises(op) || (continues && reads_any(op, within_layer_))) {
    within_layer_.insert(op.outputs[0]);
  }
}

}  // namespace hone::core
