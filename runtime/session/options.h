#pragma once

#include <cstdint>
#include <optional>

#include "transforms/edits/edit_model.h"
#include "transforms/pipelines.h"

namespace hone::core {

struct SessionOptions {
  ModelEdits edits = {};
  ParameterSelection selection = {};
  LossKind loss = LossKind::kAutomatic;
  TrainingOptions training = {};
  float learning_rate = 1e-3F;
  std::optional<int64_t> memory_budget = {};  // in bytes
  uint64_t seed = 0;
};

// Each fails, naming the option and its range, on a value outside it.
void check_options(const SessionOptions& options);
void check_learning_rate(float rate);

}  // namespace hone::core
