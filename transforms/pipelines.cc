#include "transforms/pipelines.h"

#include <algorithm>
#include <map>
#include <utility>

#include "transforms/append_optimizer.h"
#include "transforms/branches.h"
#include "transforms/differentiate.h"
#include "transforms/fold_batch_norm.h"
#include "transforms/lower.h"
#include "transforms/lowering/operator_table.h"
#include "transforms/remove_dead_nodes.h"
#include "transforms/remove_dead_operators.h"
#include "transforms/use_dropout.h"

namespace hone::core {
namespace {

// Earlier versions want every initializer listed among the inputs too.
constexpr int64_t kOldestExportedIrVersion = 4;

void require_support(const Model& model) {
  std::string list;
  for (const std::string& entry : unsupported_operators(model)) {
    list += (list.empty() ? "" : "; ") + entry;
  }
  if (!list.empty()) fail(ErrorKind::kUnsupported, "unsupported operators: ", list);
}

// Cuts the model down to the output of that name, or to its first.
void keep_output(Model& model, const std::string& name) {
  std::string names;
  for (Port port : model.outputs) {
    if (name.empty() || port.name == name) {
      model.outputs = {std::move(port)};
      return remove_dead_operators(model);
    }
    names += (names.empty() ? "" : ", ") + port.name;
  }
  fail(ErrorKind::kInvalidArgument, "the model has no output \"", name, "\". It has: ", names);
}

Loss attach_objective(Graph& graph, const Objective& objective) {
  return attach_loss(graph, graph.outputs.front(), objective.loss, objective.label_shape,
                     objective.label_type);
}

std::vector<ValueId> trained_state(const Graph& graph, const std::vector<Parameter>& parameters) {
  std::vector<ValueId> trained;
  for (const Parameter& parameter : parameters) {
    const auto state = graph.states.find(parameter.name);
    if (parameter.status == Parameter::Status::kTrained && state != graph.states.end()) {
      trained.push_back(state->second);
    }
  }
  return trained;
}

// One number that is finite only if everything that the commit will take in is.
ValueId append_finiteness_check(Graph& graph, std::vector<ValueId> gradients,
                                const std::vector<StatisticUpdate>& statistics) {
  std::erase(gradients, kNoValue);
  if (gradients.empty()) {
    fail(ErrorKind::kInvalidArgument, "nothing trains: no chosen weight affects the loss");
  }
  for (const StatisticUpdate& update : statistics) gradients.push_back(update.batch);
  graph.origin = "finiteness check";
  return graph.add(SumOfSquares{}, std::move(gradients));
}

void append_statistic_updates(Graph& graph, const std::vector<StatisticUpdate>& statistics) {
  for (const StatisticUpdate& update : statistics) {
    graph.origin = update.origin;
    graph.add_node(update.blend, {update.running, update.batch});
  }
}

}  // namespace

std::vector<std::string> unsupported_operators(const Model& model) {
  std::map<std::string, std::vector<std::string>> instances;
  for (const Operator& op : model.operators) {
    if (find_rule(op) != nullptr) continue;
    instances[op.domain.empty() ? op.type : op.domain + '.' + op.type].push_back(
        op.name.empty() && !op.outputs.empty() ? op.outputs.front() : op.name);
  }
  std::vector<std::string> entries;
  entries.reserve(instances.size());
  for (const auto& [type, names] : instances) {
    entries.push_back(names.size() == 1 ? text(type, " (\"", names.front(), "\")")
                                        : text(type, " (", names.size(), ", the first is \"",
                                               names.front(), "\")"));
  }
  return entries;
}

Graph inference_graph(PromotedModel promoted, std::span<const Shape> input_shapes,
                      const CompileTime& compile_time) {
  require_support(promoted.model);
  fold_batch_norm(promoted);
  Graph graph = lower(promoted, input_shapes, compile_time).graph;
  remove_dead_nodes(graph);
  return graph;
}

LossGraph evaluation_graph(PromotedModel promoted, std::span<const Shape> input_shapes,
                           const Objective& objective, const CompileTime& compile_time) {
  require_support(promoted.model);
  keep_output(promoted.model, objective.output);
  fold_batch_norm(promoted);
  Graph graph = lower(promoted, input_shapes, compile_time).graph;
  Loss loss = attach_objective(graph, objective);
  graph.outputs = {loss.value, loss.scores};
  remove_dead_nodes(graph);
  return {std::move(graph), std::move(loss.labels)};
}

LossGraph training_graph(PromotedModel promoted, std::span<const Shape> input_shapes,
                         const Objective& objective, const TrainingOptions& options,
                         const CompileTime& compile_time) {
  require_support(promoted.model);
  keep_output(promoted.model, objective.output);
  use_batch_statistics(promoted, options.batch_norm);
  use_dropout(promoted.model);
  auto [graph, statistics, random_key] = lower(promoted, input_shapes, compile_time);
  Loss loss = attach_objective(graph, objective);
  const std::vector<ValueId> weights = trained_state(graph, promoted.parameters);
  const std::vector<ValueId> gradients = differentiate(graph, {loss.seed}, weights);
  graph.outputs = {loss.value, append_finiteness_check(graph, gradients, statistics)};
  append_statistic_updates(graph, statistics);
  append_optimizer(graph, weights, gradients, options.optimizer, graph.add_input("schedule", {3}));
  if (random_key != kNoValue) graph.inputs.push_back(random_key);
  remove_dead_nodes(graph);
  return {std::move(graph), std::move(loss.labels)};
}

Model exported_model(PromotedModel promoted, Weights weights, ExportedBatchNorm batch_norm,
                     const Evaluator& evaluate) {
  require_support(promoted.model);
  Model& model = promoted.model;
  model.constants.merge(weights);
  if (batch_norm == ExportedBatchNorm::kFolded) {
    fold_constants(model, fold_batch_norm(promoted), evaluate);
  }
  remove_dead_operators(model);
  nest_branches(model);
  model.ir_version = std::max(model.ir_version, kOldestExportedIrVersion);
  verify(model);
  return std::move(model);
}

}  // namespace hone::core
