#include "graph/launch.h"

#include <algorithm>
#include <utility>

namespace hone::core {

Launch launch_of(const Node& node) {
  std::vector<ValueId> reads = node.inputs;
  std::sort(reads.begin(), reads.end());
  reads.erase(std::unique(reads.begin(), reads.end()), reads.end());
  return {.node = node, .reads = std::move(reads), .writes = node.outputs};
}

}  // namespace hone::core
