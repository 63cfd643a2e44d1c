// Makes a model declare another batch size. hone needs none of this to run at any batch, but other
// runtimes take a Reshape's constant target as it stands, so an export needs those rewritten.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "transforms/fold_constants.h"
#include "transforms/promote_parameters.h"

namespace hone::core {

// `inputs` have a first axis, and `batch` may be kFreeExtent. Fails, naming the operator, where the
// model would then mix its samples or not run.
void restate_batch(PromotedModel& promoted, std::span<const size_t> inputs, int64_t batch,
                   const Evaluator& evaluate);

}  // namespace hone::core
