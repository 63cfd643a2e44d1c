#pragma once

#include <string>
#include <vector>

#include "graph/graph.h"

namespace hone::core {

// Appends one Update of the state values `parameters` by their `gradients`. `schedule` is the
// Update's first input, so the learning rate can change at any step.
//
// Each slot is a state value "hone/<slot>/<parameter>", which has to start at zero. The slots have
// PyTorch's names: "momentum_buffer", or "exp_avg" and "exp_avg_sq". As there, a parameter whose
// gradient is kNoValue gets no slots and stays as it is, even under weight decay.
void append_optimizer(Graph& graph, const std::vector<ValueId>& parameters,
                      const std::vector<ValueId>& gradients, const Optimizer& optimizer,
                      ValueId schedule);

// The names of those slots for one parameter.
std::vector<std::string> slot_names(const Optimizer& optimizer, const std::string& parameter);

}  // namespace hone::core
