#include "transforms/pipelines.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "graph/name_list.h"
#include "transforms/branches.h"
#include "transforms/differentiate.h"
#include "transforms/fold_batch_norm.h"
#include "transforms/lower.h"
#include "transforms/lowering/operator_table.h"
#include "transforms/remove_dead_nodes.h"
#include "transforms/remove_dead_operators.h"
#include "transforms/tuning/adapters.h"
#include "transforms/use_dropout.h"

namespace hone::core {
namespace {

// QuantizeLinear, QLinearConv, MatMulInteger, MatMulNBits, Caffe2's Int8Conv and their like.
bool is_quantised(std::string_view type) {
  return std::ranges::any_of(
      std::array{"uantize", "QLinear", "Integer", "NBits", "Int8"},
      [&](const char* part) { return type.find(part) != std::string_view::npos; });
}

void require_support(const Model& model) {
  std::string list;
  for (const std::string& entry : unsupported_operators(model)) {
    list += (list.empty() ? "" : "; ") + entry;
  }
  if (!list.empty()) fail(ErrorKind::kUnsupported, "unsupported operators: ", list);
}

// Cuts the model down to the objectives' outputs. Returns the place of each among those.
std::vector<size_t> keep_outputs(Model& model, const std::vector<Objective>& objectives) {
  std::vector<Port> kept;
  std::vector<size_t> places;
  for (const Objective& objective : objectives) {
    const auto port = std::ranges::find_if(model.outputs, [&](const Port& each) {
      return objective.output.empty() || each.name == objective.output;
    });
    if (port == model.outputs.end()) {
      NameList names;
      for (const Port& each : model.outputs) names.add(each.name);
      fail(ErrorKind::kInvalidArgument, "the model has no output \"", objective.output,
           "\". It has: ", names.str());
    }
    places.push_back(std::ranges::find(kept, port->name, &Port::name) - kept.begin());
    if (places.back() == kept.size()) kept.push_back(*port);
  }
  model.outputs = std::move(kept);
  remove_dead_operators(model);
  return places;
}

// Makes the sum of the losses the graph's one output.
std::vector<Loss> attach_objectives(Graph& graph, const std::vector<Objective>& objectives,
                                    const std::vector<size_t>& places) {
  std::vector<Loss> losses;
  ValueId sum = kNoValue;
  for (size_t i = 0; i < objectives.size(); ++i) {
    const auto& [options, output, label_shape, label_type] = objectives[i];
    losses.push_back(
        attach_loss(graph, graph.outputs[places[i]], options, label_shape, label_type));
    const ValueId term = losses.back().value;
    sum = sum == kNoValue ? term : graph.add(Binary{BinaryFunction::kAdd}, {sum, term});
  }
  graph.outputs = {sum};
  return losses;
}

LossGraph finished(Graph graph, const std::vector<Loss>& losses) {
  remove_dead_nodes(graph);
  LossGraph result = {std::move(graph)};
  for (const Loss& loss : losses) result.labels.push_back(loss.labels);
  return result;
}

void use_training_forms(PromotedModel& promoted, const BatchNormOptions& options) {
  use_batch_statistics(promoted, options);
  use_dropout(promoted.model);
  run_adapters_beside(promoted.model);
}

// By parameter, the gradient of each trained weight that the losses depend on.
ValueIds differentiate_losses(Graph& graph, const std::vector<Loss>& losses,
                              const std::vector<Parameter>& parameters) {
  ValueIds trained;
  std::vector<size_t> places;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const auto state = graph.states.find(parameters[i].name);
    if (!parameters[i].trains() || state == graph.states.end()) continue;
    trained.push_back(state->second);
    places.push_back(i);
  }
  std::vector<Seed> seeds;
  std::ranges::transform(losses, std::back_inserter(seeds), &Loss::seed);
  const ValueIds found = differentiate(graph, seeds, trained);
  if (std::ranges::count(found, kNoValue) == std::ssize(found)) {
    fail(ErrorKind::kInvalidArgument, "nothing trains: no chosen weight affects the loss");
  }
  ValueIds gradients(parameters.size(), kNoValue);
  for (size_t i = 0; i < places.size(); ++i) gradients[places[i]] = found[i];
  return gradients;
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
  bool has_named_quantisation = false;
  for (const auto& [type, names] : instances) {
    entries.push_back(names.size() == 1 ? text(type, " (\"", names.front(), "\")")
                                        : text(type, " (", names.size(), ", the first is \"",
                                               names.front(), "\")"));
    if (is_quantised(type) && !std::exchange(has_named_quantisation, true)) {
      entries.back() += ": the model is quantised, so use the float one that it was made from";
    }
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
                           const std::vector<Objective>& objectives,
                           const CompileTime& compile_time) {
  require_support(promoted.model);
  const std::vector<size_t> places = keep_outputs(promoted.model, objectives);
  fold_batch_norm(promoted);
  Graph graph = lower(promoted, input_shapes, compile_time).graph;
  const std::vector<Loss> losses = attach_objectives(graph, objectives, places);
  const auto by_class = std::ranges::find_if(
      losses, [](const Loss& loss) { return loss.labels.kind == Labels::Kind::kClasses; });
  if (by_class != losses.end()) graph.outputs.push_back(by_class->scores);
  return finished(std::move(graph), losses);
}

Labels labels_of(PromotedModel promoted, std::span<const Shape> input_shapes,
                 const Objective& objective, const CompileTime& compile_time) {
  require_support(promoted.model);
  const std::vector<size_t> places = keep_outputs(promoted.model, {objective});
  Graph graph = lower(promoted, input_shapes, compile_time).graph;
  return attach_objectives(graph, {objective}, places).front().labels;
}

LossGraph training_graph(PromotedModel promoted, std::span<const Shape> input_shapes,
                         const std::vector<Objective>& objectives, const TrainingOptions& options,
                         const CompileTime& compile_time, const History& history) {
  require_support(promoted.model);
  use_training_forms(promoted, options.batch_norm);
  const std::vector<size_t> places = keep_outputs(promoted.model, objectives);
  auto [graph, statistics, random_key] = lower(promoted, input_shapes, compile_time);
  const std::vector<Loss> losses = attach_objectives(graph, objectives, places);
  const ValueIds gradients = differentiate_losses(graph, losses, promoted.parameters);
  Roster roster =
      append_updates(graph, promoted.parameters, gradients, statistics, options, history);
  if (random_key != kNoValue) graph.inputs.push_back(random_key);
  LossGraph result = finished(std::move(graph), losses);
  result.roster = std::move(roster);
  return result;
}

Graph forward_graph(PromotedModel promoted, std::span<const Shape> input_shapes,
                    const BatchNormOptions& options, const CompileTime& compile_time) {
  require_support(promoted.model);
  use_training_forms(promoted, options);
  auto [graph, statistics, random_key] = lower(promoted, input_shapes, compile_time);
  if (random_key != kNoValue) graph.inputs.push_back(random_key);
  remove_dead_nodes(graph);
  return std::move(graph);
}

Model exported_model(PromotedModel promoted, Weights weights, ExportedBatchNorm batch_norm,
                     const Evaluator& evaluate) {
  require_support(promoted.model);
  Model& model = promoted.model;
  model.constants.merge(weights);
  fold_constants(model, adapted_weights(model), evaluate);
  if (batch_norm == ExportedBatchNorm::kFolded) {
    fold_constants(model, fold_batch_norm(promoted), evaluate);
  }
  remove_dead_operators(model);
  nest_branches(model);
  verify(model);
  return std::move(model);
}

}  // namespace hone::core
