// Groups the nodes of a laid-out graph into launches.
//
// Elementwise work on images rides on the kernel that writes its input, where it is that input's
// only reader. Otherwise it is done again by each kernel that reads its result, which is then never
// stored: so a step keeps one tensor for a convolution, its batch norm and its activation.
#pragma once

#include <functional>
#include <vector>

#include "graph/graph.h"
#include "graph/launch.h"

namespace hone::core {

// Where a node's kernel has room for other work.
struct Openings {
  int prologues = 0;  // for its first inputs
  bool epilogue = false;
  bool strided_input = false;    // its first input needs no Relayout
  bool expansion = false;        // it can compute a pointwise convolution that widens its input
  bool filter_gradient = false;  // a ConvDataGrad's kernel can compute that too
};

// What a backend can fuse.
struct FusionTable {
  std::function<Openings(const Graph&, const Node&)> openings;
  std::function<bool(const Unary&)> is_activation;
};

// Whether `node` sums an image over its pixels, into an image of one pixel for each sample.
bool sums_each_sample(const Graph& graph, const Node& node);

// In an order in which they can run. Batch norm has to be staged.
std::vector<Launch> fuse(const Graph& graph, const FusionTable& table);

}  // namespace hone::core
