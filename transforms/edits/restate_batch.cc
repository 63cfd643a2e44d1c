#include "transforms/edits/restate_batch.h"

#include <algorithm>

#include "transforms/edits/probe_shapes.h"
#include "transforms/model_index.h"
#include "transforms/pipelines.h"

namespace hone::core {
namespace {

void declare_batch(Model& model, std::span<const size_t> inputs, int64_t batch) {
  for (const size_t input : inputs) {
    std::optional<std::vector<Dimension>>& dimensions = model.inputs[input].dimensions;
    if (!dimensions || dimensions->front().extent == batch) continue;
    dimensions->front() = {batch, batch == kFreeExtent ? "batch" : ""};
  }
}

// A Reshape's shapes as the lowering traces them: for the file's batch, and for another.
struct TracedReshape {
  Shape before;
  Shape after;
  Shape input_after;
};

// A free batch takes the target's -1. Where that is in use, it copies the input's axis by a 0.
Shape restated_target(const Operator& op, Shape target, const TracedReshape& traced, bool is_free,
                      bool has_fixed_extents) {
  for (size_t axis = 0; axis < target.size(); ++axis) {
    if (target[axis] <= 0 || traced.before[axis] == traced.after[axis]) continue;
    const auto rest = std::find(target.begin(), target.end(), -1);
    const bool can_copy = axis < traced.input_after.size() &&
                          traced.input_after[axis] == traced.after[axis] &&
                          op.find<int64_t>("allowzero").value_or(0) == 0;
    if (!is_free) {
      target[axis] = traced.after[axis];
    } else if (rest == target.end()) {
      target[axis] = -1;
    } else if (has_fixed_extents) {
      *rest = traced.after[rest - target.begin()];
      target[axis] = -1;
    } else if (can_copy && axis == 0) {
      target[axis] = 0;
    } else {
      fail(ErrorKind::kUnsupported, op.describe(), ": its target ", to_string(target),
           " has no room for a free batch");
    }
  }
  return target;
}

void restate_reshapes(PromotedModel& promoted, std::span<const size_t> inputs, int64_t batch,
                      const Evaluator& evaluate) {
  Model& model = promoted.model;
  ModelIndex index(model);
  std::vector<Operator*> reshapes;
  std::vector<std::string> values;  // each Reshape's input and output, then the model's outputs
  for (Operator& op : model.operators) {
    if (is_operator(&op, "Reshape") && op.inputs.size() == 2 && index.varies(op.inputs[0]) &&
        model.constants.contains(op.inputs[1])) {
      reshapes.push_back(&op);
      values.insert(values.end(), {op.inputs[0], op.outputs[0]});
    }
  }
  for (const std::string& output : output_names(model)) values.push_back(output);

  std::vector<Shape> shapes = sample_shapes(model, 1);
  const std::vector<Shape> before = probe_shapes(promoted, values, shapes, evaluate);
  const int64_t other = batch == kFreeExtent ? shapes[inputs[0]][0] + 1 : batch;
  for (const size_t input : inputs) shapes[input][0] = other;
  const std::vector<Shape> after = probe_shapes(promoted, values, shapes, evaluate);

  for (size_t i = 0; i < reshapes.size(); ++i) {
    Operator& op = *reshapes[i];
    const Shape stated = model.constants.at(op.inputs[1]).to_integers();
    const Shape target =
        restated_target(op, stated, {before[2 * i + 1], after[2 * i + 1], after[2 * i]},
                        batch == kFreeExtent, has_fixed_samples(model));
    if (target == stated) continue;
    op.inputs[1] = index.claim_name(op.outputs[0] + "/shape");
    model.constants[op.inputs[1]] = Tensor::of_integers({std::ssize(target)}, target);
  }

  // At its declared batch a model is lowered as it stands, just as other runtimes read it.
  PromotedModel as_it_stands = promoted;
  declare_batch(as_it_stands.model, inputs, other);
  if (probe_shapes(std::move(as_it_stands), values, shapes, evaluate) != after) {
    fail(ErrorKind::kUnsupported, "a constant other than a Reshape's target fixes the batch");
  }
}

}  // namespace

void restate_batch(PromotedModel& promoted, std::span<const size_t> inputs, int64_t batch,
                   const Evaluator& evaluate) {
  const auto must_restate = [&](size_t input) {
    const std::optional<std::vector<Dimension>>& dimensions =
        promoted.model.inputs[input].dimensions;
    const int64_t in_file = dimensions ? dimensions->front().extent : kFreeExtent;
    if (in_file == kFreeExtent) return batch > 1 && has_fixed_samples(promoted.model);
    return in_file != batch;
  };
  // A model with unsupported operators still opens, and is neither run nor exported.
  if (std::any_of(inputs.begin(), inputs.end(), must_restate) &&
      unsupported_operators(promoted.model).empty()) {
    try {
      restate_reshapes(promoted, inputs, batch, evaluate);
    } catch (const Error& error) {
      fail(error.kind(), "the model cannot be made to declare a batch size of ", batch, ": ",
           error.what());
    }
  }
  declare_batch(promoted.model, inputs, batch);
}

}  // namespace hone::core
