// Runs a step graph on a backend with no memory planning, so that a kernel's faults show at once:
// each buffer and each launch's scratch is a mapping of its own, starts as NaN, and ends at an
// unmapped page, and a kernel is told only the addresses that its launch lists.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "runtime/backend.h"

namespace hone::core {

// All tensors here are row-major float32.
using State = std::map<std::string, Tensor>;

struct Execution {
  std::vector<Tensor> outputs;
  State state;                       // afterwards
  std::vector<std::string> kernels;  // their names, in the order in which they ran
};

enum class StateLayout { kChosenByBackend, kRowMajor };

Execution execute(Backend& backend, Graph graph, const std::vector<Tensor>& inputs, State state,
                  StateLayout state_layout = StateLayout::kChosenByBackend);

// On the reference backend.
Execution execute(Graph graph, const std::vector<Tensor>& inputs, State state = {});

}  // namespace hone::core
