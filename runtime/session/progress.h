// What a checkpoint holds beside its tensors, and the way of that into its metadata and back.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "formats/checkpoint.h"
#include "transforms/tuning/adaptations.h"

namespace hone::core {

struct Progress {
  uint64_t seed = 0;
  int64_t steps = 0;
  int64_t updates = 0;  // the place in the schedule
  // Since the optimizer's slots were zero, which is what Adam's bias correction has to know.
  int64_t optimizer_steps = 0;
  // For each weight whose slots were zero later than that, or that had no gradient, how many of
  // those steps it missed.
  std::map<std::string, int64_t> missed_steps = {};
  // Whose gradients are accumulated, and wait for an update.
  int64_t pending_steps = 0;
  int64_t pending_samples = 0;
  std::optional<float> learning_rate = {};  // once it has been set
  std::map<std::string, std::string> notes = {};

  void drop_pending() { pending_steps = pending_samples = 0; }
  // For when all slots are zero again.
  void restart_optimizer() {
    optimizer_steps = 0;
    missed_steps.clear();
    drop_pending();
  }
};

void record(const Progress& progress, Checkpoint& checkpoint);
// All but Adaptations::lifted, which follows from the tensors.
void record(const Adaptations& adaptations, Checkpoint& checkpoint);

// These fail on an entry that is missing or out of range.
Progress recorded_progress(const Checkpoint& checkpoint);
Adaptations recorded_adaptations(const Checkpoint& checkpoint);

}  // namespace hone::core
