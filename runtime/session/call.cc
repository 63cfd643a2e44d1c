#include "runtime/session/call.h"
#include "graph/name_list.h"

#include <algorithm>

namespace hone::core {
namespace {

std::string list_names(std::span<const Port> ports) {
  NameList names;
  for (const Port& port : ports) names.add(text('"', port.name, '"'));
  return names.str();
}

bool fits_past_batch(std::span<const int64_t> shape, std::span<const Dimension> declared) {
  return std::equal(shape.begin() + 1, shape.end(), declared.begin() + 1, declared.end(),
                    [](int64_t given, const Dimension& wanted) {
                      return wanted.extent == kFreeExtent || wanted.extent == given;
                    });
}

// Grey images often come with no channel axis, or with it at the other end. Giving them the one
// that the model declares moves no element. `room` holds the new shape.
void place_lone_channel(ArrayView& array, std::span<const Dimension> declared,
                        std::span<int64_t> room) {
  const size_t rank = declared.size();
  if (array.shape.empty() || array.row_stride != 0 || rank < 2 || rank > room.size() ||
      fits_past_batch(array.shape, declared)) {
    return;
  }
  std::span<const int64_t> plane = array.shape.subspan(1);
  if (array.shape.size() == rank && rank >= 4 && (plane.back() == 1 || plane.front() == 1)) {
    plane = plane.back() == 1 ? plane.first(rank - 2) : plane.last(rank - 2);
  }
  if (plane.size() != rank - 2) return;
  const std::span<int64_t> shape = room.first(rank);
  shape[0] = array.shape[0];
  for (const size_t axis : {size_t{1}, rank - 1}) {
    std::ranges::copy(plane, shape.begin() + (axis == 1 ? 2 : 1));
    shape[axis] = 1;
    if (declared[axis].extent == 1 && fits_past_batch(shape, declared)) {
      array.shape = shape;
      return;
    }
  }
}

}  // namespace

size_t find_port(std::span<const Port> ports, std::string_view kind, std::string_view name,
                 size_t place) {
  if (place < ports.size() && (name.empty() || name == ports[place].name)) return place;
  for (size_t index = 0; index < ports.size(); ++index) {
    if (ports[index].name == name) return index;
  }
  fail(ErrorKind::kInvalidArgument, "the model has no ", kind, " \"", name, "\"; its ", kind,
       "s are ", list_names(ports));
}

void Call::match(std::span<const Port> input_ports, std::span<const Port> output_ports,
                 Mode new_mode, std::span<const ArrayView> inputs,
                 std::span<const ArrayView> given_labels) {
  mode = new_mode;
  deciding_inputs.clear();
  input_count = input_ports.size();
  if (inputs.size() != input_count) {
    fail(ErrorKind::kInvalidArgument, "the call has ", inputs.size(), " inputs, but the model has ",
         input_count, ": ", list_names(input_ports));
  }
  arrays.assign(input_count, {});
  grey_shapes.resize(input_count);
  for (size_t place = 0; place < input_count; ++place) {
    const size_t index = find_port(input_ports, "input", inputs[place].name, place);
    const std::string& name = input_ports[index].name;
    if (!arrays[index].name.empty()) {
      fail(ErrorKind::kInvalidArgument, "input \"", name, "\" is given twice");
    }
    arrays[index] = inputs[place];
    arrays[index].name = name;
    if (const auto& declared = input_ports[index].dimensions) {
      place_lone_channel(arrays[index], *declared, grey_shapes[index]);
    }
  }

  labelled_outputs.clear();
  if (!is_training(mode) && mode != Mode::kEvaluate) return;
  if (given_labels.empty()) {
    fail(ErrorKind::kInvalidArgument, "the call has no ",
         mode == Mode::kBackward ? "gradients" : "labels");
  }
  if (given_labels.size() > output_ports.size() && given_labels.back().name.empty()) {
    fail(ErrorKind::kInvalidArgument, "the call has ", given_labels.size(),
         " label tensors, which is more than the outputs, so they have to name theirs");
  }
  for (const ArrayView& each : given_labels) {
    if (each.row_stride != 0) {
      fail(ErrorKind::kUnsupported, "labels have to be dense, with no gaps between their rows");
    }
    labelled_outputs.push_back(
        find_port(output_ports, "output", each.name, labelled_outputs.size()));
    arrays.push_back(each);
  }
}

std::vector<Shape> Call::input_shapes() const {
  std::vector<Shape> shapes;
  for (const ArrayView& array : std::span(arrays).first(input_count)) {
    shapes.emplace_back(array.shape.begin(), array.shape.end());
  }
  return shapes;
}

Signature::Signature(const Call& call)
    : mode_(call.mode), has_features_(call.has_features), labelled_outputs_(call.labelled_outputs) {
  for (const ArrayView& labels : call.labels())
    are_float_labels_.push_back(is_floating(labels.type));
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
  const auto is_alike = [](bool is_float, const ArrayView& labels) {
    return is_float == is_floating(labels.type);
  };
  const auto is_unchanged = [&](const auto& deciding) {
    const ArrayView& array = call.arrays[deciding.first];
    return array.type == deciding.second.type() &&
           std::ranges::equal(array.bytes, deciding.second.bytes());
  };
  return mode_ == call.mode && has_features_ == call.has_features &&
         labelled_outputs_ == call.labelled_outputs &&
         std::equal(are_float_labels_.begin(), are_float_labels_.end(), call.labels().begin(),
                    is_alike) &&
         std::equal(call.arrays.begin(), call.arrays.end(), shapes_.begin(), shapes_.end(),
                    has_shape) &&
         std::all_of(deciding_inputs_.begin(), deciding_inputs_.end(), is_unchanged);
}

}  // namespace hone::core
