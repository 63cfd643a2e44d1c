#include "transforms/check_operators.h"

#include "graph/subgraphs.h"
#include "transforms/lowering/operator_table.h"

namespace hone::core {

void check_operators(const Model& model) {
  for (const Operator& op : model.operators) {
    for (const auto& [name, value] : op.attributes) {
      if (name.starts_with("hone.") && op.type != "If") {
        fail(ErrorKind::kBadFile, op.describe(), ": the attribute \"", name, "\" is reserved");
      }
    }
    if (find_rule(op) == nullptr) continue;
    if (op.type != "Constant" && (op.inputs.empty() || op.inputs[0].empty())) {
      fail(ErrorKind::kBadFile, op.describe(), ": input 0 is missing");
    }
    if (!subgraphs_of(op).empty()) fail(ErrorKind::kBadFile, op.describe(), " takes no subgraph");
  }
}

}  // namespace hone::core
