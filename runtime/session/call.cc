#include "runtime/session/call.h"

#include <algorithm>

namespace hone::core {
namespace {

std::string list_names(std::span<const Port> ports) {
  std::string names;
  for (const Port& port : ports) names += text(names.empty() ? "" : ", ", '"', port.name, '"');
  return names;
}

bool has_float_labels(const Call& call) {
  return call.mode != Mode::kInfer && is_floating(call.labels().type);
}

}  // namespace

size_t find_port(std::span<const Port> ports, std::string_view kind, std::string_view name,
                 size_t place) {
  if (name.empty() && place < ports.size()) return place;
  for (size_t index = 0; index < ports.size(); ++index) {
    if (ports[index].name == name) return index;
  }
  fail(ErrorKind::kInvalidArgument, "the model has no ", kind, " \"", name, "\"; its ", kind,
       "s are ", list_names(ports));
}

void Call::match(const Model& model, Mode new_mode, std::span<const ArrayView> inputs,
                 std::span<const ArrayView> given_labels) {
  mode = new_mode;
  deciding_inputs.clear();
  input_count = model.inputs.size();
  if (inputs.size() != input_count) {
    fail(ErrorKind::kInvalidArgument, "the call has ", inputs.size(), " inputs, but the model has ",
         input_count, ": ", list_names(model.inputs));
  }
  arrays.assign(input_count, {});
  for (size_t place = 0; place < input_count; ++place) {
    const size_t index = find_port(model.inputs, "input", inputs[place].name, place);
    const std::string& name = model.inputs[index].name;
    if (!arrays[index].name.empty()) {
      fail(ErrorKind::kInvalidArgument, "input \"", name, "\" is given twice");
    }
    arrays[index] = inputs[place];
    arrays[index].name = name;
  }

  labelled_output = 0;
  if (mode == Mode::kInfer) return;
  if (given_labels.size() != 1) {
    fail(given_labels.empty() ? ErrorKind::kInvalidArgument : ErrorKind::kUnsupported,
         "the loss takes labels for one output, but the call has ", given_labels.size(),
         " label tensors");
  }
  if (given_labels[0].row_stride != 0) {
    fail(ErrorKind::kUnsupported, "labels have to be dense, with no gaps between their rows");
  }
  labelled_output = find_port(model.outputs, "output", given_labels[0].name, 0);
  arrays.push_back(given_labels[0]);
}

std::vector<Shape> Call::input_shapes() const {
  std::vector<Shape> shapes;
  for (const ArrayView& array : std::span(arrays).first(input_count)) {
    shapes.emplace_back(array.shape.begin(), array.shape.end());
  }
  return shapes;
}

Signature::Signature(const Call& call)
    : mode_(call.mode),
      labelled_output_(call.labelled_output),
      has_float_labels_(has_float_labels(call)) {
  for (const ArrayView& array : call.arrays) {
    shapes_.emplace_back(array.shape.begin(), array.shape.end());
  }
  for (const size_t input : call.deciding_inputs) {
    const ArrayView& array = call.arrays[input];
    deciding_inputs_[input] =
        Tensor(array.type, shapes_[input], {array.bytes.begin(), array.bytes.end()});
  }
}

bool Signature::matches(const Call& call) const {
  const auto has_shape = [](const ArrayView& array, const Shape& shape) {
    return std::equal(shape.begin(), shape.end(), array.shape.begin(), array.shape.end());
  };
  const auto is_unchanged = [&](const auto& deciding) {
    const ArrayView& array = call.arrays[deciding.first];
    return array.type == deciding.second.type() &&
           std::ranges::equal(array.bytes, deciding.second.bytes());
  };
  return mode_ == call.mode && labelled_output_ == call.labelled_output &&
         has_float_labels_ == has_float_labels(call) &&
         std::equal(call.arrays.begin(), call.arrays.end(), shapes_.begin(), shapes_.end(),
                    has_shape) &&
         std::all_of(deciding_inputs_.begin(), deciding_inputs_.end(), is_unchanged);
}

}  // namespace hone::core
