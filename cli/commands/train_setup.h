// What `hone train` does before its first step.
#pragma once

#include <optional>

#include "cli/arguments.h"
#include "cli/data/dataset.h"
#include "cli/data/sample_order.h"

namespace hone::cli {

// A session where its checkpoint left it, or ready to start, and data that fits it.
struct Training {
  Session session;
  Dataset data;
  std::optional<Dataset> test;
  SampleOrder order;
  int64_t last_step;
};

// Refuses whatever can be found while there is no training to lose.
Training set_up_training(const TrainArguments& arguments, Format format);

// Runs the frozen layers once on each sample, where training goes on for more than an epoch and
// their results fit in memory. A resumed run decides as the first one did.
void cache_features(Training& training, const TrainArguments& arguments, Format format);

}  // namespace hone::cli
