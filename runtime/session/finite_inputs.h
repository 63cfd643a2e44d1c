// Refuses inputs that hold a NaN or an infinity, without a pass over them where training can tell.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace hone::core {

// Fails, naming the input and the first element that is not finite. `floats` may lie anywhere.
void check_finite(std::string_view input, std::span<const std::byte> floats);

// For each of a graph's inputs: whether a value that is not finite, anywhere in it, is sure to make
// a gradient so. That holds where it is multiplied, whole, into the gradient of a filter. Elsewhere
// it may be lost on the way, in a Relu or a MaxPool, say.
std::vector<bool> find_inputs_that_gradients_expose(const Graph& graph);

}  // namespace hone::core
