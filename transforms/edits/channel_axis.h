#pragma once

#include <cstddef>
#include <optional>

#include "graph/model.h"

namespace hone::core {

// The axis of an input that the first layer to read it takes for its channels or features. Extents
// play no part, so 3x3x3 is no harder than 3x224x224. Absent where a Reshape or the like comes
// first.
std::optional<int> find_channel_axis(const Model& model, size_t input);

}  // namespace hone::core
