// What the reference backend makes of a case, and how far another order of summation may stray
// from that.
#pragma once

#include <string>
#include <vector>

#include "tests/runtime/kernel_cases/case_builder.h"

namespace hone::core {

class Oracle {
 public:
  explicit Oracle(const CaseBuilder& built);

  // For state, its value afterwards.
  [[nodiscard]] const Tensor& value(ValueId id) const { return values_[id]; }

  // The size that a value's rounding errors are in proportion to. For a sum it follows from the
  // norms of the operands, since the terms may cancel.
  [[nodiscard]] double magnitude(ValueId id) const { return magnitudes_[id]; }

  // Whether rounding could move some element across a kink or change a window's winner. Two right
  // backends could then give very different gradients. Exact ties do not count.
  [[nodiscard]] bool is_near_a_kink() const;

 private:
  void widen_magnitudes(const Node& node);

  Graph graph_;
  std::vector<Tensor> values_;
  std::vector<double> magnitudes_;
};

}  // namespace hone::core
