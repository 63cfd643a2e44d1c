#pragma once

#include <vector>

#include "graph/graph.h"

namespace hone::core {

// The nodes that one kernel call computes. Values that they pass among themselves and that no other
// launch reads never reach memory. A cheap node may be part of several launches.
//
// A launch of one view node calls no kernel: its output is its input's memory.
struct Launch {
  std::vector<Node> nodes;  // producers before their readers
  int anchor = 0;           // the node that the others are fused around, and that names the launch
  std::vector<ValueId> reads;   // from memory
  std::vector<ValueId> writes;  // to memory

  [[nodiscard]] const Node& anchor_node() const { return nodes[anchor]; }
};

}  // namespace hone::core
