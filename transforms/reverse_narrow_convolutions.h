// A convolution to very few channels, such as a mask or an image, would fill blocks mostly with
// padding. But at stride 1 its gradients are those of a convolution the other way, from those few
// channels and with the filter flipped, and that one is a stem.
#pragma once

#include "graph/graph.h"

namespace hone::core {

void reverse_narrow_convolutions(Graph& graph);

}  // namespace hone::core
