// One seed's model, options and calls, on one backend.
//
// The session lives through all the calls. For each, a new session on the reference backend loads
// its checkpoint and makes the same call, so errors never add up. The two must then agree on the
// results and on all that a checkpoint holds: gradients, the optimizer's moments, and how far each
// weight and running statistic has moved.
//
// A tensor may differ by 1e-4 of its largest element. Beyond that, the call may have no stable
// answer: an input of a ReLU may be within rounding of 0, two values may tie for a maximum, or
// batch norm may divide by a spread of almost nothing. The reference then shows it: with noise of
// the size of rounding in each of its operations, that tensor moves about as far. If not, the trial
// fails.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "runtime/backend.h"

namespace hone::property {

struct Tally {
  int64_t calls = 0;
  int64_t refused = 0;   // by both, as for LoRA on a model with no matrix
  int64_t unstable = 0;  // beyond the tolerance, and so is the reference from itself
};

using MakeBackend = std::function<std::unique_ptr<core::Backend>(int threads)>;

// Returns what went wrong, with the model and the calls, or else nothing.
std::string run_trial(uint64_t seed, const MakeBackend& make_backend, Tally& tally);

}  // namespace hone::property
