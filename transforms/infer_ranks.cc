#include "transforms/infer_ranks.h"

#include <algorithm>
#include <optional>

#include "transforms/lowering/operator_table.h"

namespace hone::core {
namespace {

std::optional<int> output_rank(const Model& model, const Ranks& ranks, const Operator& op) {
  const OperatorRule* rule = find_rule(op);
  if (rule == nullptr) return std::nullopt;
  const auto input_rank = [&](size_t index) -> std::optional<int> {
    const int* rank = index < op.inputs.size() ? ranks.find(op.inputs[index]) : nullptr;
    if (rank == nullptr) return std::nullopt;
    return *rank;
  };
  const std::optional<int> first = input_rank(0);
  const std::optional<int> second = input_rank(1);
  const auto largest_rank = [&] {
    std::optional<int> largest = first;
    for (size_t i = 1; i < op.inputs.size() && largest; ++i) {
      largest = input_rank(i) ? std::max(largest, input_rank(i)) : std::nullopt;
    }
    return largest;
  };

  switch (rule->rank) {
    case RankRule::kOfFirstInput:
      return first;
    case RankRule::kOfSecondInput:
      return second;
    case RankRule::kTwo:
      return 2;
    case RankRule::kLargest:
      return largest_rank();
    case RankRule::kMatrixProduct:
      if (first >= 2 && second >= 2) return std::max(*first, *second);
      break;
    case RankRule::kLengthOfSecondInput:
      if (second == 1 && model.constants.contains(op.inputs[1])) {
        return static_cast<int>(model.constants.at(op.inputs[1]).size());
      }
      break;
    case RankRule::kUnknown:
      break;
  }
  return std::nullopt;
}

}  // namespace

Ranks infer_ranks(const PromotedModel& promoted) {
  const Model& model = promoted.model;
  Ranks ranks;
  for (const Port& input : model.inputs) {
    if (input.dimensions) ranks[input.name] = static_cast<int>(input.dimensions->size());
  }
  for (const auto& [name, tensor] : model.constants) {
    ranks[name] = static_cast<int>(tensor.shape().size());
  }
  for (const Parameter& parameter : promoted.parameters) {
    ranks[parameter.name] = static_cast<int>(parameter.shape.size());
  }
  for (const Operator& op : model.operators) {
    const std::optional<int> rank = output_rank(model, ranks, op);
    if (rank && !op.outputs.empty()) ranks[op.outputs[0]] = *rank;
  }
  return ranks;
}

}  // namespace hone::core
