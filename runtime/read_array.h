#pragma once

#include "runtime/array_view.h"
#include "transforms/pick_channels.h"

namespace hone::core {

// Writes the array's picked channels as dense floats, in one pass over it. Allocates nothing.
void read_array(const ArrayView& array, const ChannelPicks& picks, float* floats);

}  // namespace hone::core
