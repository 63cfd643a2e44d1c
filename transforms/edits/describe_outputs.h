#pragma once

#include "transforms/fold_constants.h"
#include "transforms/promote_parameters.h"

namespace hone::core {

// Gives the outputs the shapes that follow from the inputs', after an edit has made the file's
// stale. Where the inputs leave more than the batch free, or the model does not run, it gives only
// ranks.
void describe_outputs(PromotedModel& promoted, const Evaluator& evaluate);

}  // namespace hone::core
