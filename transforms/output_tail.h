// Reads off the end of a step graph what a loss has to know: the activation that an output ends
// in, and the axis that holds its classes.
#pragma once

#include <optional>

#include "graph/graph.h"

namespace hone::core {

struct OutputTail {
  enum class Activation { kNone, kSoftmax, kSigmoid };  // a LogSoftmax counts as kSoftmax
  Activation activation = Activation::kNone;
  // The activation's input, under the reshapes and transposes that its result goes through. With no
  // activation, the output itself.
  ValueId logits = kNoValue;
  // The softmax's axis, or else the last layer's channel axis, among the output's axes. Absent
  // where a reshape splits it or merges it.
  std::optional<int> class_axis = {};
};

// Appends the views that `logits` needs.
OutputTail find_output_tail(Graph& graph, ValueId output);

}  // namespace hone::core
