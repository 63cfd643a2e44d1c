// Marks the batch-norm layers that train: they normalise by the batch's statistics, and lowering
// notes how their running statistics follow.
#pragma once

#include <optional>

#include "transforms/promote_parameters.h"

namespace hone::core {

// The marks: integer attributes of a BatchNormalization, which never reach a file.
inline constexpr char kBatchStatisticsAttribute[] = "hone.batch_statistics";
inline constexpr char kBiasedVarianceAttribute[] = "hone.biased_variance";

struct BatchNormOptions {
  // In running = momentum * running + (1 - momentum) * batch. Else the file's, else 0.9.
  std::optional<float> momentum = {};
  bool biased_variance = false;  // ONNX's running variance, in place of PyTorch's unbiased one
  bool frozen = false;           // every layer uses its running statistics, and leaves them alone
};

// A layer whose scale and shift are both frozen keeps its inference form.
void use_batch_statistics(PromotedModel& promoted, const BatchNormOptions& options);

}  // namespace hone::core
