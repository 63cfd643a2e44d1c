#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/session/rate_schedule.h"
#include "transforms/edits/edit_model.h"
#include "transforms/pipelines.h"

namespace hone::core {

struct LossTerm {
  std::string output;  // empty for those that no term names
  LossOptions loss;
};

struct SessionOptions {
  ModelEdits edits = {};
  ParameterSelection selection = {};
  LossKind loss = LossKind::kAutomatic;  // where no term names one
  std::vector<LossTerm> loss_terms = {};
  TrainingOptions training = {};
  float learning_rate = 1e-3F;
  RateSchedule schedule = {};
  int64_t steps_per_update = 1;
  std::optional<int64_t> memory_budget = {};  // in bytes
  uint64_t seed = 0;

  // For labels of that output, when `earlier` others in the call are for it too.
  [[nodiscard]] LossOptions loss_for(const std::string& output, int64_t earlier) const;
};

// Each fails, naming the option and its range, on a value outside it.
void check_options(const SessionOptions& options);
void check_learning_rate(float rate);

}  // namespace hone::core
