// The ways from a promoted model to a step graph, and back to a model that can be written out.
//
// `input_shapes` has one shape for each of the model's inputs, in their order, and so has the
// graph. Axis 0 is the batch, and may differ from the file's; any other misfit is an error that
// names the input. Nodes that read only state and constants (a folded filter, say) are ordinary
// nodes here: a program may run them once for each change of the state. A graph names only the
// state that it reads.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "transforms/append_updates.h"
#include "transforms/attach_loss.h"
#include "transforms/fold_constants.h"
#include "transforms/lower.h"
#include "transforms/promote_parameters.h"
#include "transforms/use_batch_statistics.h"

namespace hone::core {

// One entry for each type of operator that cannot be lowered, with its count and its first
// instance: `Erf (3, the first is "gelu_1")`. Every function below fails with the whole list.
std::vector<std::string> unsupported_operators(const Model& model);

// Outputs: the model's, in their order. Batch norm is folded.
Graph inference_graph(PromotedModel promoted, std::span<const Shape> input_shapes,
                      const CompileTime& compile_time = {});

// One term of the sum that is minimised, and its labels as the caller holds them.
struct Objective {
  LossOptions loss = {};
  std::string output = {};                // empty for the model's first
  std::optional<Shape> label_shape = {};  // absent to learn it, from LossGraph::labels
  DataType label_type = DataType::kInt64;
};

struct LossGraph {
  Graph graph;
  std::vector<Labels> labels = {};  // by objective; call check() on each batch's
  Roster roster = {};               // of a training graph
};

// Inputs: the model's, then each objective's labels. Outputs: the loss [], and the Loss::scores of
// the first objective with class labels, if any. Batch norm is folded, and no state changes.
LossGraph evaluation_graph(PromotedModel promoted, std::span<const Shape> input_shapes,
                           const std::vector<Objective>& objectives,
                           const CompileTime& compile_time = {});

// What the objective's labels have to be.
Labels labels_of(PromotedModel promoted, std::span<const Shape> input_shapes,
                 const Objective& objective, const CompileTime& compile_time = {});

// Inputs: the model's, each objective's labels, those of append_updates, and Dropout's key [2] if
// one drops. Outputs: the loss [], and the sum of the squares of all gradients and batch statistics
// [], which must be finite for the step to commit. The Blend and Update nodes come last. Fails if
// no trained weight reaches the loss.
LossGraph training_graph(PromotedModel promoted, std::span<const Shape> input_shapes,
                         const std::vector<Objective>& objectives, const TrainingOptions& options,
                         const CompileTime& compile_time = {}, const History& history = {});

// The model's outputs as a training step computes them. Inputs: the model's, and Dropout's key [2]
// if one drops. No state changes.
Graph forward_graph(PromotedModel promoted, std::span<const Shape> input_shapes,
                    const BatchNormOptions& options, const CompileTime& compile_time = {});

enum class ExportedBatchNorm { kFolded, kKept };

// The model with `weights` as its constants, which must hold each parameter that is_state(). It
// keeps the source's opsets and its input and output names.
Model exported_model(PromotedModel promoted, Weights weights, ExportedBatchNorm batch_norm,
                     const Evaluator& evaluate);

}  // namespace hone::core
