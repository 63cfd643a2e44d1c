#include "transforms/edits/channel_axis.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <vector>

#include "transforms/lowering/operator_table.h"
#include "transforms/model_index.h"

namespace hone::core {
namespace {

// For each axis of a value, the input's axis that it is.
using InputAxes = std::vector<int>;

// Of an operator's first input.
std::optional<int> own_channel_axis(const Operator& op, int rank) {
  if (is_one_of(op, {"BatchNormalization", "Conv", "ConvTranspose", "GroupNormalization",
                     "InstanceNormalization", "LRN", "SpaceToDepth"}) ||
      op.type.ends_with("Pool")) {
    return 1;
  }
  if (is_one_of(op, {"Gemm", "GRU", "LSTM", "MatMul"})) {
    return op.find<int64_t>("transA").value_or(0) != 0 ? 0 : rank - 1;
  }
  return std::nullopt;
}

std::optional<InputAxes> axes_after(const Operator& op, const InputAxes& axes) {
  if (op.type == "Transpose") {
    const std::optional<Shape> order = op.find<Shape>("perm");
    if (!order) return InputAxes(axes.rbegin(), axes.rend());
    InputAxes moved;
    for (const int64_t axis : *order) {
      if (axis < 0 || axis >= std::ssize(axes)) return std::nullopt;
      moved.push_back(axes[axis]);
    }
    return moved;
  }
  const OperatorRule* rule = find_rule(op);
  const bool keeps_axes = rule != nullptr && (rule->rank == RankRule::kOfFirstInput ||
                                              rule->rank == RankRule::kLargest);
  return keeps_axes ? std::optional(axes) : std::nullopt;
}

}  // namespace

std::optional<int> find_channel_axis(const Model& model, size_t input) {
  const Port& port = model.inputs[input];
  if (!port.dimensions || port.dimensions->empty()) return std::nullopt;
  const int rank = static_cast<int>(port.dimensions->size());
  if (rank <= 2) return rank - 1;

  std::unordered_map<std::string, InputAxes> reached = {{port.name, InputAxes(rank)}};
  std::iota(reached[port.name].begin(), reached[port.name].end(), 0);
  for (const Operator& op : model.operators) {
    const auto read = std::find_if(op.inputs.begin(), op.inputs.end(),
                                   [&](const std::string& name) { return reached.contains(name); });
    if (read == op.inputs.end()) continue;
    const InputAxes axes = reached.at(*read);
    if (const std::optional<int> axis = own_channel_axis(op, rank)) {
      if (read == op.inputs.begin() && std::ssize(axes) == rank) return axes[*axis];
    } else if (const std::optional<InputAxes> next = axes_after(op, axes)) {
      reached[op.outputs[0]] = *next;
    }
  }
  return std::nullopt;
}

}  // namespace hone::core
