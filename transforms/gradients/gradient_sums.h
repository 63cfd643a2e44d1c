// Adds up the contributions to each value's gradient.
//
// Most are added as they come, which lets their memory go at once. Two kinds wait until the sum is
// wanted, as each would otherwise cost a pass over a tensor far larger than what it stems from:
// the gradients of slices, which are joined end to end, and those of a filter that many small
// products share, such as the steps of a recurrent layer, which become one product.
#pragma once

#include <vector>

#include "graph/graph.h"

namespace hone::core {

class GradientSums {
 public:
  // For the values that the graph has now.
  explicit GradientSums(Graph& graph) : graph_(graph), entries_(graph.values.size()) {}

  // `gradient` is the last node's output if a rule has just made it.
  void add(ValueId value, ValueId gradient);
  // kNoValue where nothing was added.
  ValueId total(ValueId value);

 private:
  struct Entry {
    ValueId sum = kNoValue;
    std::vector<Node> slices;   // SliceGrad
    std::vector<Node> filters;  // ConvFilterGrad, all alike
  };

  [[nodiscard]] bool can_wait(const Node& filter_gradient, const Entry& entry) const;
  void add_now(Entry& entry, ValueId gradient);
  void join_slices(Entry& entry);
  void join_filters(Entry& entry);

  Graph& graph_;
  std::vector<Entry> entries_;  // by value
};

}  // namespace hone::core
