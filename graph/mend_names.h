#pragma once

#include "graph/model.h"

namespace hone::core {

// Makes each name fit for a C string and for a checkpoint, by spelling out as \xNN the bytes that
// are NUL or not UTF-8. Fails if two values then have the same name.
void mend_names(Model& model);

}  // namespace hone::core
