#include "transforms/use_batch_statistics.h"

#include <algorithm>
#include <unordered_set>

#include "transforms/model_index.h"

namespace hone::core {

void use_batch_statistics(PromotedModel& promoted, const BatchNormOptions& options) {
  if (options.frozen) return;
  std::unordered_set<std::string> statistics;
  std::unordered_set<std::string> trained;  // and what is computed from those
  for (const Parameter& parameter : promoted.parameters) {
    if (parameter.status == Parameter::Status::kStatistic) statistics.insert(parameter.name);
    if (parameter.status == Parameter::Status::kTrained) trained.insert(parameter.name);
  }
  const auto is_trained = [&](const std::string& name) {
    return !name.empty() && trained.contains(name);
  };

  for (Operator& op : promoted.model.operators) {
    if (std::any_of(op.inputs.begin(), op.inputs.end(), is_trained)) {
      trained.insert(op.outputs.begin(), op.outputs.end());
    }
    if (!is_operator(&op, "BatchNormalization") || op.inputs.size() != 5) continue;
    if (!is_trained(op.inputs[1]) && !is_trained(op.inputs[2])) continue;
    if (!statistics.contains(op.inputs[3]) || !statistics.contains(op.inputs[4])) continue;
    op.attributes[kBatchStatisticsAttribute] = int64_t{1};
    op.attributes[kBiasedVarianceAttribute] = int64_t{options.biased_variance ? 1 : 0};
    if (options.momentum) op.attributes["momentum"] = *options.momentum;
  }
}

}  // namespace hone::core
