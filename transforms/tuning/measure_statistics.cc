#include "transforms/tuning/measure_statistics.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "transforms/remove_dead_nodes.h"
#include "transforms/remove_dead_operators.h"
#include "transforms/tuning/restore_batch_norm.h"

namespace hone::core {
namespace {

void add_measure(Graph& graph, ValueId statistic, float factor, std::string name) {
  graph.outputs.push_back(graph.add(Unary{UnaryFunction::kAffine, factor, 0}, {statistic}));
  graph.values[graph.outputs.back()].name = std::move(name);
}

}  // namespace

Graph batch_norm_statistics_graph(PromotedModel promoted, std::span<const Shape> input_shapes,
                                  const BatchNormOptions& options,
                                  const CompileTime& compile_time) {
  for (Parameter& parameter : promoted.parameters) {
    if (parameter.is_weight()) parameter.status = Parameter::Status::kTrained;
  }
  use_batch_statistics(promoted, {.momentum = 0, .biased_variance = options.biased_variance});
  Lowered lowered = lower(promoted, input_shapes, compile_time);
  if (lowered.statistics.empty()) {
    fail(ErrorKind::kInvalidArgument,
         "the model has no batch norm that sees more than one value a channel at this batch size");
  }
  Graph& graph = lowered.graph;
  graph.outputs.clear();
  for (const StatisticUpdate& update : lowered.statistics) {
    graph.origin = update.origin;
    add_measure(graph, update.batch, update.blend.take, graph.values[update.running].name);
  }
  remove_dead_nodes(graph);
  return std::move(graph);
}

Graph convolution_statistics_graph(PromotedModel promoted, std::span<const Shape> input_shapes,
                                   const CompileTime& compile_time) {
  const std::vector<BareConvolution> convolutions = find_bare_convolutions(promoted);
  if (convolutions.empty()) {
    fail(ErrorKind::kInvalidArgument, "no convolution of this model lacks a batch norm");
  }
  std::vector<std::string> outputs(convolutions.size());
  std::ranges::transform(convolutions, outputs.begin(), &BareConvolution::output);
  keep_only(promoted.model, outputs);
  Graph graph = lower(promoted, input_shapes, compile_time).graph;

  const ValueIds results = std::exchange(graph.outputs, {});
  for (size_t i = 0; i < results.size(); ++i) {
    Shape shape = graph.shape(results[i]);
    shape.resize(4, 1);
    const ValueId ones =
        graph.add_constant(Tensor::of_floats({1, shape[1], 1, 1}, std::vector<float>(shape[1], 1)));
    const ValueIds norm =
        graph.add_node(BatchNorm{1}, {graph.add(Reshape{shape}, {results[i]}), ones, ones});
    const RestoredNames names(convolutions[i].weight);
    add_measure(graph, norm[1], 1, names.mean);
    add_measure(graph, norm[2], 1, names.variance);
  }
  remove_dead_nodes(graph);
  return graph;
}

}  // namespace hone::core
