// Turns a model into a step graph for one set of input shapes, an operator at a time
// (lowering/operator_table.h).
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "transforms/fold_constants.h"
#include "transforms/promote_parameters.h"

namespace hone::core {

// A Blend that the step's commit owes to a running statistic.
struct StatisticUpdate {
  ValueId running;
  ValueId batch;
  Blend blend;
  Origin origin;
};

// How lowering learns the values that decide a graph, such as a Reshape's target. With neither, it
// knows only the model's own constants.
struct CompileTime {
  Evaluator evaluate = {};
  // The elements of one of the model's inputs, as float32. The graph then holds only for those.
  std::function<Tensor(size_t input)> read_input = {};
};

struct Lowered {
  // Has the model's inputs and outputs, and may have dead nodes. Each output is a different value,
  // and one that a node computes.
  Graph graph;
  std::vector<StatisticUpdate> statistics;  // of the layers that use_batch_statistics marked
  ValueId random_key = kNoValue;  // an input that the graph does not list yet, if a Dropout drops
};

// Axis 0 of an input is the batch, and may differ from the file's (lowering/builder.h). Errors name
// the input or the operator.
Lowered lower(const PromotedModel& promoted, std::span<const Shape> input_shapes,
              const CompileTime& compile_time = {});

}  // namespace hone::core
