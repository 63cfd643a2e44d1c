// Moves an input's choice of channels, such as RGB from BGRA, out of a step graph. Whoever converts
// the caller's array to floats does it on the way, and saves a pass.
#pragma once

#include <cstdint>
#include <vector>

#include "graph/graph.h"

namespace hone::core {

inline constexpr int64_t kMostPixelChannels = 4;

// Places along the last axis of the caller's array. Empty for all of them, in their order.
using ChannelPicks = Integers;

// Where all that reads an input is one Gather or Slice along a last axis of at most
// kMostPixelChannels, its result becomes the input. Returns the picks of each input.
std::vector<ChannelPicks> pick_channels(Graph& graph);

}  // namespace hone::core
