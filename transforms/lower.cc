#include "transforms/lower.h"

#include <algorithm>
#include <optional>
#include <unordered_set>

#include "transforms/branches.h"
#include "transforms/lowering/context.h"
#include "transforms/lowering/exact_integers.h"
#include "transforms/lowering/operator_table.h"

namespace hone::core {
namespace {

// With kFreeExtent for each axis that the file leaves open.
Shape declared_shape(const Port& port, size_t rank) {
  if (!port.dimensions) return Shape(rank, kFreeExtent);
  Shape shape;
  for (const Dimension& dimension : *port.dimensions) shape.push_back(dimension.extent);
  return shape;
}

bool fits_declared(const Shape& declared, const Shape& shape, int batch_axes) {
  return declared.size() == shape.size() &&
         std::equal(declared.begin() + batch_axes, declared.end(), shape.begin() + batch_axes,
                    [](int64_t wanted, int64_t given) {
                      return wanted == kFreeExtent || wanted == given;
                    });
}

const char* hint_at_channels(const Shape& declared, Shape shape) {
  if (shape.size() < 3) return "";
  std::rotate(shape.begin() + 1, shape.end() - 1, shape.end());
  return fits_declared(declared, shape, 1)
             ? ". If its channels are last, say so with channels_last (--channels-last)"
             : "";
}

void check_input(const Port& port, const Shape& shape) {
  const Shape declared = declared_shape(port, shape.size());
  // A lone axis of fixed length holds features, unless that length is 1.
  const int batch_axes = declared.size() > 1 || declared == Shape{1} ? 1 : 0;
  if (!fits_declared(declared, shape, batch_axes)) {
    fail(ErrorKind::kInvalidArgument, "input \"", port.name, "\" has shape ", to_string(shape),
         ", and the model takes ", to_string(declared), batch_axes > 0 ? " at any batch size" : "",
         hint_at_channels(declared, shape));
  }
  if (element_count(shape) == 0 && shape != declared) {
    fail(ErrorKind::kInvalidArgument, "input \"", port.name, "\" is empty: its shape is ",
         to_string(shape));
  }
}

// Absent where the input has the file's own batch.
std::optional<BatchSize> changed_batch(const Port& port, const Shape& shape) {
  if (shape.empty()) return std::nullopt;
  const int64_t declared = declared_shape(port, shape.size()).front();
  const BatchSize batch = {shape.front(), std::max<int64_t>(declared, 1), declared < 1};
  return batch.actual == batch.in_file || batch.actual == 0 ? std::nullopt : std::optional(batch);
}

BatchSize check_inputs(const std::vector<Port>& ports, std::span<const Shape> shapes) {
  if (shapes.size() != ports.size()) {
    fail(ErrorKind::kInvalidArgument, "the model takes ", ports.size(), " inputs, and got ",
         shapes.size());
  }
  std::optional<BatchSize> common;
  for (size_t i = 0; i < ports.size(); ++i) {
    check_input(ports[i], shapes[i]);
    const std::optional<BatchSize> batch = changed_batch(ports[i], shapes[i]);
    if (!common) common = batch;
    if (batch && (batch->actual != common->actual || batch->in_file != common->in_file)) {
      fail(ErrorKind::kInvalidArgument, "input \"", ports[i].name, "\" has a batch of ",
           batch->actual, " for the file's ", batch->in_file, ", and an earlier one ",
           common->actual, " for ", common->in_file);
    }
  }
  return common.value_or(BatchSize{});
}

// Runs `action` on the operator, and puts its name ahead of any error.
template <typename Action>
void within(Context& context, const Operator& op, const Action& action) {
  context.enter(op);
  try {
    action();
  } catch (const Error& error) {
    if (std::string_view(error.what()).starts_with(op.describe())) throw;
    fail(error.kind(), op.describe(), ": ", error.what());
  }
}

// Of an If's branches, only the one that it takes is lowered: the other may not fit these shapes.
void lower_body(Context& context, ExactIntegers& integers, const Model& model,
                const Branches& branches, const Branches::Body& body) {
  for (const size_t place : body) {
    const Operator& op = model.operators[place];
    if (const auto found = branches.of_if.find(place); found != branches.of_if.end()) {
      size_t taken = 0;
      within(context, op, [&] { taken = taken_branch(context); });
      lower_body(context, integers, model, branches, found->second[taken]);
    }
    within(context, op, [&] {
      const OperatorRule* rule = find_rule(op);
      if (rule == nullptr) fail(ErrorKind::kUnsupported, "the operator is not supported");
      integers.check_inputs();
      rule->lower(context);
      integers.note_outputs();
    });
  }
}

// Axis 0, unless the file fixes that and names a later axis as it does the first input's batch.
std::optional<BatchAxis> batch_of(const Model& model, size_t input, const Shape& shape,
                                  const BatchSize& batch) {
  const Port& port = model.inputs[input];
  if (changed_batch(port, shape)) return BatchAxis{};
  const auto& first = model.inputs[0].dimensions;
  if (!batch.free || !port.dimensions || !first || first->empty() || first->front().name.empty())
    return std::nullopt;
  for (int axis = 1; axis < std::ssize(shape); ++axis) {
    if ((*port.dimensions)[axis].name == first->front().name && shape[axis] == batch.actual)
      return BatchAxis{axis};
  }
  return std::nullopt;
}

Lowered lower_at(const BatchSize& batch, const PromotedModel& promoted,
                 std::span<const Shape> input_shapes, const CompileTime& compile_time) {
  const Model& model = promoted.model;
  Lowered lowered;
  Graph& graph = lowered.graph;
  Context context(promoted, compile_time, lowered, batch);

  for (size_t i = 0; i < model.inputs.size(); ++i) {
    const Port& port = model.inputs[i];
    Operand input = context.operand(graph.add_input(port.name, input_shapes[i]));
    input.batch = batch_of(model, i, input.shape, context.batch_size());
    input.varies = true;
    input.type = port.type;
    context.define(port.name, input);
  }

  ExactIntegers integers(model, context);
  const Branches branches = find_branches(model);
  lower_body(context, integers, model, branches, branches.always);

  std::unordered_set<ValueId> taken;
  for (const Port& port : model.outputs) {
    graph.origin = text("output \"", port.name, '"');
    integers.check_output(port.name);
    ValueId output = context.value(context.lookup(port.name));
    if (graph.values[output].role != Role::kComputed || !taken.insert(output).second) {
      output = graph.add(Unary{UnaryFunction::kAffine, 1, 0}, {output});
    }
    graph.outputs.push_back(output);
  }
  return lowered;
}

}  // namespace

// In a file with a free batch, a target such as [1, -1] may be left over from tracing one sample,
// or may be meant as it stands. Either reading keeps the samples apart or fails, so both are tried.
Lowered lower(const PromotedModel& promoted, std::span<const Shape> input_shapes,
              const CompileTime& compile_time) {
  BatchSize batch = check_inputs(promoted.model.inputs, input_shapes);
  try {
    return lower_at(batch, promoted, input_shapes, compile_time);
  } catch (const Error& first) {
    if (!batch.free || first.kind() == ErrorKind::kOutOfMemory) throw;
    batch.rewrites_targets = false;
    try {
      return lower_at(batch, promoted, input_shapes, compile_time);
    } catch (const Error& second) {
      throw Error(second.kind() == ErrorKind::kOutOfMemory ? second : first);
    }
  }
}

}  // namespace hone::core
