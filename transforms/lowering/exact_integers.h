// A step holds integers as floats, which round from 2^24 on. Inputs are checked as they come in,
// and this checks what the model makes of them, so that a step fails where it would be wrong.
#pragma once

#include "transforms/lowering/context.h"

namespace hone::core {

// To be called once the context's operator is lowered. Most need no check, and get none.
void check_computed_integers(Context& context);

}  // namespace hone::core
