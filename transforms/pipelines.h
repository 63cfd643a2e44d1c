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

// What is minimised, and the labels as the caller holds them.
struct Objective {
  LossKind loss = LossKind::kAutomatic;
  std::string output = {};                // empty for the model's first
  std::optional<Shape> label_shape = {};  // absent to learn it, from LossGraph::labels
  DataType label_type = DataType::kInt64;
};

struct LossGraph {
  Graph graph;
  Labels labels;  // call labels.check() on each batch's
};

// Inputs: the model's, then the labels. Outputs: the loss [], and Loss::scores. Batch norm is
// folded, and no state changes.
LossGraph evaluation_graph(PromotedModel promoted, std::span<const Shape> input_shapes,
                           const Objective& objective, const CompileTime& compile_time = {});

struct TrainingOptions {
  Optimizer optimizer = {};
  BatchNormOptions batch_norm = {};
};

// Inputs: the model's, the labels, Update's schedule [3], and Dropout's key [2] if one drops.
// Outputs: the loss [], and the sum of the squares of all gradients and batch statistics [], which
// must be finite for the step to commit. The Blend nodes and the Update come last. Fails if no
// trained weight reaches the loss.
LossGraph training_graph(PromotedModel promoted, std::span<const Shape> input_shapes,
                         const Objective& objective, const TrainingOptions& options,
                         const CompileTime& compile_time = {});

enum class ExportedBatchNorm { kFolded, kKept };

// The model with `weights` as its constants, which must hold each parameter that is_state(). It
// keeps the source's opsets and its input and output names.
Model exported_model(PromotedModel promoted, Weights weights, ExportedBatchNorm batch_norm,
                     const Evaluator& evaluate);

}  // namespace hone::core
