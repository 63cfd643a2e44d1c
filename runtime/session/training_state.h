// All that training changes, and its way into a checkpoint and back.
#pragma once

#include <cstdint>
#include <span>

#include "formats/checkpoint.h"
#include "runtime/store.h"
#include "transforms/promote_parameters.h"

namespace hone::core {

struct TrainingState {
  Store store = {};
  uint64_t model_fingerprint = 0;
  uint64_t seed = 0;
  int64_t steps = 0;
  // Since the optimizer's slots were zero, which is what Adam's bias correction has to know.
  int64_t optimizer_steps = 0;
};

// The tensors that train or that differ from the model file, the running statistics, and the slots.
Checkpoint make_checkpoint(const TrainingState& state, std::span<const Parameter> parameters);

// Makes the state what it was when the checkpoint was made, or fails and changes nothing. Slots
// that `optimizer` has no use for are left out, and those that the checkpoint lacks start from
// zero.
void restore_checkpoint(TrainingState& state, Checkpoint checkpoint,
                        std::span<const Parameter> parameters, const Optimizer& optimizer);

// Adds zeros to `tensors` for each of the parameter's slots that the store has and `tensors` lacks.
void clear_slots(const Store& store, const Parameter& parameter, const Optimizer& optimizer,
                 NamedTensors& tensors);

}  // namespace hone::core
