#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "cli/arguments.h"
#include "cli/output/progress_bar.h"
#include "cli/stopwatch.h"

namespace hone::cli {

struct TrainingPlan {
  int64_t samples;
  int64_t steps_per_epoch;
  int64_t steps_done;  // before this run
  int64_t last_step;
};

struct Score {
  double loss;
  double accuracy;  // NaN where the labels are not classes
};

// Tells how training goes: an event for each step and epoch, or a bar and a line for each epoch.
class TrainingLog {
 public:
  // Prints the plan, and the test score that training starts from.
  TrainingLog(const TrainingPlan& plan, std::optional<Score> test, Format format);

  // Steps are numbered from 1.
  void step(int64_t number, float loss, int64_t samples);
  // After the last step of an epoch, or of training.
  void epoch(int64_t step, std::optional<Score> test);
  // After all steps, or at an interruption. People get the loss curve.
  void finish();

 private:
  TrainingPlan plan_;
  Format format_;
  ProgressBar bar_;
  Stopwatch epoch_time_;
  std::vector<float> losses_;
  double epoch_loss_sum_ = 0;
  double epoch_samples_ = 0;
};

}  // namespace hone::cli
