#include "transforms/lowering/known_values.h"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <vector>

namespace hone::core {

std::optional<Tensor> KnownValues::compute(const Operand& x, AtBatch batch) {
  if (!x.counts_samples) batch = AtBatch::kActual;
  std::optional<Tensor> result = look_up(x.stored, batch);
  if (!result) {
    std::optional<Graph> part = cut_out(x.stored, batch);
    if (!part || !compile_time_.evaluate) return std::nullopt;
    room_.spend(folding_cost(*part));
    result = known_[{x.stored, batch}] = compile_time_.evaluate(*std::move(part)).at(0);
  }
  return result->reshaped(x.shape);
}

std::optional<Tensor> KnownValues::compute_if_cheap(const Operand& x) {
  constexpr AtBatch kBatch = AtBatch::kActual;
  std::optional<Tensor> result = look_up(x.stored, kBatch);
  if (result && x.size() <= kLargestDecidingInput) return result->reshaped(x.shape);
  if (!spare_room_ || !compile_time_.evaluate) return std::nullopt;
  std::optional<Graph> part = cut_out(x.stored, kBatch);
  if (!part) return std::nullopt;
  FoldingCost cost = folding_cost(*part);
  cost.values += x.size();  // the caller's copy
  if (!spare_room_->covers(cost)) {
    spare_room_.reset();
    return std::nullopt;
  }
  spare_room_->spend(cost);
  if (!result) result = known_[{x.stored, kBatch}] = compile_time_.evaluate(*std::move(part)).at(0);
  return result->reshaped(x.shape);
}

std::optional<Tensor> KnownValues::look_up(ValueId id, AtBatch batch) const {
  if (const auto found = known_.find({id, batch}); found != known_.end()) return found->second;
  const Graph& graph = builder_.graph();
  const Value& value = graph.values[id];
  if (value.role == Role::kConstant) return value.constant;
  if (value.role != Role::kInput || !compile_time_.read_input ||
      element_count(value.shape) > kLargestDecidingInput) {
    return std::nullopt;
  }
  const auto input = std::find(graph.inputs.begin(), graph.inputs.end(), id);
  if (input == graph.inputs.end()) return std::nullopt;  // Dropout's key
  return compile_time_.read_input(input - graph.inputs.begin());
}

// The nodes behind `result`, as a graph with no inputs.
std::optional<Graph> KnownValues::cut_out(ValueId result, AtBatch batch) const {
  Graph part;
  std::unordered_map<ValueId, ValueId> copies;
  std::set<const Node*> nodes;  // in the graph's order
  for (ValueIds wanted = {result}; !wanted.empty();) {
    const ValueId value = wanted.back();
    wanted.pop_back();
    if (copies.contains(value)) continue;
    if (std::optional<Tensor> known = look_up(value, batch)) {
      copies[value] = part.add_constant(*std::move(known));
    } else if (const Node* node = builder_.producer(value); node == nullptr) {
      return std::nullopt;
    } else if (nodes.insert(node).second) {
      wanted.insert(wanted.end(), node->inputs.begin(), node->inputs.end());
    }
  }
  for (const Node* node : nodes) {
    ValueIds inputs = node->inputs;
    for (ValueId& input : inputs) input = copies.at(input);
    part.origin = node->origin;
    const ValueIds outputs = part.add_node(node->primitive, std::move(inputs));
    for (size_t i = 0; i < outputs.size(); ++i) copies[node->outputs[i]] = outputs[i];
  }
  part.outputs = {copies.at(result)};
  return part;
}

}  // namespace hone::core
