#pragma once

#include <cstdint>

#include "graph/model.h"

namespace hone::core {

// A hash of what the model computes: its operators, their wiring and attributes, and its constants
// with their values. Metadata, port shapes and the file's encoding do not count. Checkpoints store
// it, so it is the same on every platform and changes only with their format version.
uint64_t fingerprint(const Model& model);

}  // namespace hone::core
