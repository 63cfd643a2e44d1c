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
void append_optimizer(Graph& graph, const ValueIds& parameters, const ValueIds& gradients,
                      const Optimizer& optimizer, ValueId schedule);

// The names of those slots for one parameter.
std::vector<std::string> slot_names(const Optimizer& optimizer, const std::string& parameter);
// That of the last one, where the optimizer keeps gradients.
std::string gradient_name(const std::string& parameter);
// Whether it could be one of those, for any optimizer.
bool is_slot_name(std::string_view name);

// Makes each gradient `keep * the kept one + take * itself`, with two new inputs [], in that order.
// kNoValue stands for zeros.
void accumulate_gradients(Graph& graph, const ValueIds& parameters, ValueIds& gradients);

// The schedule with which an Update clips gradients whose global norm is `norm` to `limit`.
ValueId clipping_schedule(Graph& graph, ValueId schedule, ValueId norm, float limit);

// The schedule with its learning rate times `factor`.
ValueId scaled_schedule(Graph& graph, ValueId schedule, float factor);

// The schedule with its update's number less by `delays[index]`. A number of 0 stays.
ValueId delayed_schedule(Graph& graph, ValueId schedule, ValueId delays, int64_t index);

}  // namespace hone::core
