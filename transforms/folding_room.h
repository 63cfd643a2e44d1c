// Holds the graphs that are run while compiling or exporting to the limits on constant folding.
#pragma once

#include <cstdint>

#include "graph/graph.h"
#include "graph/limits.h"

namespace hone::core {

struct FoldingCost {
  int64_t values = 0;  // that are written
  int64_t operations = 0;
};

// On the reference backend, roughly.
FoldingCost folding_cost(const Graph& graph);

class FoldingRoom {
 public:
  void extend(const FoldingCost& cost) {
    values_.extend(cost.values);
    operations_.extend(cost.operations);
  }
  [[nodiscard]] bool covers(const FoldingCost& cost) const {
    return values_.covers(cost.values) && operations_.covers(cost.operations);
  }
  void spend(const FoldingCost& cost) {
    values_.spend(cost.values);
    operations_.spend(cost.operations);
  }

 private:
  Allowance values_{limits::kFoldedValues};
  Allowance operations_{limits::kFoldingOperations};
};

}  // namespace hone::core
