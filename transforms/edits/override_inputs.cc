#include "transforms/edits/override_inputs.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "transforms/edits/prepend_to_input.h"
#include "transforms/edits/restate_batch.h"

namespace hone::core {
namespace {

// Absent for a scalar, and for an input of unknown shape.
std::optional<int64_t> first_extent(const Port& port) {
  if (!port.dimensions || port.dimensions->empty()) return std::nullopt;
  return port.dimensions->front().extent;
}

// Sets all but the batch. An axis that stays free keeps its name.
void set_sample_shape(Port& port, const Shape& shape) {
  if (!port.dimensions || port.dimensions->empty()) port.dimensions.emplace(1);
  std::vector<Dimension>& dimensions = *port.dimensions;
  dimensions.resize(shape.size());
  for (size_t axis = 1; axis < shape.size(); ++axis) {
    if (dimensions[axis].extent != shape[axis]) dimensions[axis] = {shape[axis]};
  }
}

// Those whose first axis is like the first such input's. A lone fixed axis holds features, and a
// recurrent state's first axis its layers.
std::vector<size_t> inputs_with_samples(std::span<const Port> inputs) {
  std::vector<size_t> found;
  for (size_t index = 0; index < inputs.size(); ++index) {
    const Port& port = inputs[index];
    if (!port.dimensions) {
      refuse_inputs(inputs, text("input \"", port.name, "\" has no shape to set a batch size in"));
    }
    const bool may_hold_samples = port.dimensions->size() > 1 || first_extent(port) == kFreeExtent;
    if (may_hold_samples &&
        (found.empty() || first_extent(port) == first_extent(inputs[found[0]]))) {
      found.push_back(index);
    }
  }
  if (found.empty()) refuse_inputs(inputs, "no input has a batch axis");
  return found;
}

}  // namespace

bool override_shapes(PromotedModel& promoted, std::span<const InputSpec> specs,
                     std::optional<int64_t> batch, const Evaluator& evaluate) {
  std::vector<Port>& inputs = promoted.model.inputs;
  bool has_shapes = false;
  std::vector<size_t> rebatched;
  std::optional<int64_t> new_batch = batch;
  for (const InputSpec& spec : specs) {
    if (!spec.shape) continue;
    has_shapes = true;
    Port& port = inputs[spec.input];
    set_sample_shape(port, *spec.shape);
    const int64_t extent = spec.shape->front();
    if (spec.shape->size() == 1) {
      port.dimensions = std::vector{Dimension{extent}};
    } else if (!batch && first_extent(port) != extent) {
      if (new_batch.value_or(extent) != extent) {
        refuse_inputs(inputs, text("the shapes give batch sizes of ", *new_batch, " and ", extent));
      }
      new_batch = extent;
      rebatched.push_back(spec.input);
    }
  }
  if (batch) {
    if ((*batch < 1 && *batch != kFreeExtent) || *batch > std::numeric_limits<int32_t>::max()) {
      fail(ErrorKind::kInvalidArgument, "the batch size is ", *batch,
           ", and has to be 1 or more, or -1 for a free one");
    }
    rebatched = inputs_with_samples(inputs);
  }
  if (new_batch) restate_batch(promoted, rebatched, *new_batch, evaluate);
  return has_shapes || batch;
}

void override_type(Model& model, size_t input, DataType type) {
  const DataType taken = std::exchange(model.inputs[input].type, type);
  if (taken == type) return;
  prepend_to_input(model, input,
                   {.type = "Cast", .attributes = {{"to", static_cast<int64_t>(taken)}}});
}

}  // namespace hone::core
