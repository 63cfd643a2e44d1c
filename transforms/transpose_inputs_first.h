#pragma once

#include "graph/graph.h"

namespace hone::core {

// Where an NHWC input goes through arithmetic with constants by channel and then a Transpose to
// NCHW, puts the Transpose first. It is only a view, and backends fuse that arithmetic into the
// reader of an NCHW image.
void transpose_inputs_first(Graph& graph);

}  // namespace hone::core
