// What the passes that join launches know of each value.
#pragma once

#include <span>
#include <vector>

#include "graph/launch.h"

namespace hone::core {

class LaunchUses {
 public:
  LaunchUses(const Graph& graph, std::span<const Launch> launches);

  // Whether it depends on an input of the graph. What does not is computed ahead where it can be.
  [[nodiscard]] bool varies(ValueId value) const { return varies_[value]; }
  [[nodiscard]] bool varies(const Launch& launch) const;

  // A launch with the operands of all `members`, less the values that only they use.
  [[nodiscard]] Launch joined(std::span<const Launch> members) const;

 private:
  std::vector<bool> varies_;
  std::vector<int> reads_;  // being an output counts as one
};

}  // namespace hone::core
