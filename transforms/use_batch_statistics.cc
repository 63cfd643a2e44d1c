#include "transforms/use_batch_statistics.h"

#include "transforms/model_index.h"
#include "transforms/tuning/layers.h"

namespace hone::core {

void use_batch_statistics(PromotedModel& promoted, const BatchNormOptions& options) {
  if (options.frozen) return;
  NameSet statistics;
  for (const Parameter& parameter : promoted.parameters) {
    if (parameter.status == Parameter::Status::kStatistic) statistics.insert(parameter.name);
  }
  const NameSet trained = downstream_of_trained(promoted);

  for (Operator& op : promoted.model.operators) {
    if (!is_operator(&op, "BatchNormalization") || op.inputs.size() != 5) continue;
    if (!trained.contains(op.inputs[1]) && !trained.contains(op.inputs[2])) continue;
    if (!statistics.contains(op.inputs[3]) || !statistics.contains(op.inputs[4])) continue;
    op.attributes[kBatchStatisticsAttribute] = int64_t{1};
    op.attributes[kBiasedVarianceAttribute] = int64_t{options.biased_variance ? 1 : 0};
    if (options.momentum) op.attributes["momentum"] = *options.momentum;
  }
}

}  // namespace hone::core
