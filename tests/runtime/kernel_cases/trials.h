// The graphs that are made of a case, and how a backend's results on them are judged.
#pragma once

#include <string>
#include <vector>

#include "tests/runtime/kernel_cases/oracle.h"
#include "tests/runtime/kernel_cases/table.h"

namespace hone::core {

// On the first draw of data that keeps clear of all kinks.
CaseBuilder forward_graph(const KernelCase& entry);

// The objective is the sum of the result times `weights`.
struct Derivatives {
  Tensor weights;
  std::vector<ValueId> gradients;
};

Derivatives add_gradients(CaseBuilder& b, const std::vector<ValueId>& wrt);
void output_gradients(CaseBuilder& b, const std::vector<ValueId>& wrt);
std::vector<ValueId> variables_with_role(const CaseBuilder& b, Role role);

// As training_graph ends a step, but from optimizer state that is not zero.
void add_commit(CaseBuilder& b, const KernelCase& settings);

// A line for each output or state that strays too far.
std::string differences_from(const KernelCase& entry, const Oracle& oracle, const Graph& graph,
                             const Execution& run);

}  // namespace hone::core
