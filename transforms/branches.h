// ONNX's If, without its subgraphs.
//
// Once flattened, the operators and weights of both branches stand among the model's own, so every
// pass treats them like the rest, and they train. The If itself only chooses: its inputs are the
// condition, the results of one branch, and those of the other. What a branch holds follows from
// the data flow, as all that nothing else needs.
#pragma once

#include <array>
#include <cstddef>
#include <unordered_map>
#include <vector>

#include "graph/model.h"

namespace hone::core {

void flatten_branches(Model& model);

// The reverse, for a model that is to be written out.
void nest_branches(Model& model);

// The operators of a flattened model, by their indices, in order.
struct Branches {
  using Body = std::vector<size_t>;
  Body always;
  std::unordered_map<size_t, std::array<Body, 2>> of_if;  // then and else
};

Branches find_branches(const Model& model);

// The input of a flattened If that holds one output's value in one branch.
inline size_t branch_input(const Operator& op, size_t branch, size_t output) {
  return 1 + branch * op.outputs.size() + output;
}

}  // namespace hone::core
