// Gives every value its layout, for a backend whose convolutions, pools and batch norm work on
// blocked images. Other primitives follow their inputs, and a Relayout is added only where a reader
// cannot. In every layout that it makes, a blocked axis is the outermost.
#pragma once

#include <functional>

#include "graph/graph.h"

namespace hone::core {

// Whether a backend's MatMul can write a wide result, such as attention's scores, in blocks of
// columns, and read such a matrix as either operand, and its transpose as the first.
enum class MatMulLayouts { kUnblocked, kBlockedScores };

// `is_settled` is as for Backend::schedule.
void choose_layouts(Graph& graph, const std::function<bool(const Value&)>& is_settled,
                    MatMulLayouts products = MatMulLayouts::kUnblocked);

// Whether it has elements, and they lie as [C/16][N][H][W][16].
bool is_image(const Value& value);

}  // namespace hone::core
