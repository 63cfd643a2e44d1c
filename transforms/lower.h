// Turns a model into a step graph for one set of input shapes, an operator at a time
// (lowering/operator_table.h).
#pragma once

#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "transforms/promote_parameters.h"

namespace hone::core {

// A Blend that the step's commit owes to a running statistic.
struct StatisticUpdate {
  ValueId running;
  ValueId batch;
  Blend blend;
  std::string origin;
};

struct Lowered {
  // Has the model's inputs and outputs, and may have dead nodes. Each output is a different value,
  // and one that a node computes.
  Graph graph;
  std::vector<StatisticUpdate> statistics;  // of the layers that use_batch_statistics marked
};

// Axis 0 of an input is the batch, and may differ from the file's (lowering/builder.h). Errors name
// the input or the operator.
Lowered lower(const PromotedModel& promoted, std::span<const Shape> input_shapes);

}  // namespace hone::core
