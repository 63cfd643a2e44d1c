#include "transforms/lowering/operator_table.h"

namespace hone::core {

const OperatorRule* find_rule(const Operator& op) {
  if (!op.domain.empty()) return nullptr;
  for (const auto family :
       {activation_rules(), arithmetic_rules(), convolution_rules(), indexing_rules(),
        linear_rules(), logic_rules(), normalization_rules(), pooling_rules(), rearranging_rules(),
        recurrent_rules(), reduction_rules(), resizing_rules(), shape_rules(), slicing_rules()}) {
    for (const OperatorRule& rule : family) {
      if (rule.type == op.type) return &rule;
    }
  }
  return nullptr;
}

}  // namespace hone::core
