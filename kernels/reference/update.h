#pragma once

#include <cstdint>

#include "kernels/optimizer.h"

namespace hone::kernels::reference {

// One step for one parameter. The slots are SGD's velocity, or Adam's two moments; those that the
// optimizer does not keep may be null.
void update(const OptimizerStep& step, int64_t count, const float* gradient, float* parameter,
            float* first_slot, float* second_slot);

}  // namespace hone::kernels::reference
