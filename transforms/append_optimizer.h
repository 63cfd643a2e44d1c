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
// That of the last one, where the optimizer keeps gradients.
std::string gradient_name(const std::string& parameter);

// Makes each gradient `keep * the kept one + take * itself`, with two new inputs [], in that order.
void accumulate_gradients(Graph& graph, const std::vector<ValueId>& parameters,
                          std::vector<ValueId>& gradients);

// The schedule with which an Update clips gradients whose global norm is `norm` to `limit`.
ValueId clipping_schedule(Graph& graph, ValueId schedule, ValueId norm, float limit);

// The schedule with its learning rate times `factor`.
ValueId scaled_schedule(Graph& graph, ValueId schedule, float factor);

// The schedule with its update's number less by `steps`. A number of 0 stays.
ValueId delayed_schedule(Graph& graph, ValueId schedule, int64_t steps);

}  // namespace hone::core
