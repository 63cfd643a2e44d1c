// Joins elementwise work that found no kernel to ride on, with the copies and sums around it.
//
// A formula is some nodes that all run over one shape, so that a backend can take them through a
// tile at a time. It serves whatever a model spells out: an activation, a gate, a loss with its
// gradient. Slice and Gather read only from outside it, and Sum and ScatterAdd write only there.
#pragma once

#include <cstddef>
#include <vector>

#include "graph/launch.h"

namespace hone::core {

inline constexpr size_t kMostFormulaNodes = 24;

// The shape that such a node runs over.
const Shape& domain_of(const Graph& graph, const Node& node);

// Every launch of such nodes becomes a formula, or part of one, except a staged one that is alone.
std::vector<Launch> join_formulas(const Graph& graph, std::vector<Launch> launches);

}  // namespace hone::core
