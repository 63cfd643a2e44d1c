#include "formats/caffe2/translation.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace hone::core::caffe2 {
namespace {

Integers axes_in_order(int rank) {
  if (rank < 2) fail(ErrorKind::kBadFile, "a tensor of rank ", rank, " has no channels");
  Integers order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

}  // namespace

Translation::Translation(const Net& net, Model& model) : model_(model) {
  for (const Operator& op : net.operators) {
    names_.insert(op.inputs);
    names_.insert(op.outputs);
    for (const std::string& blob : op.outputs) ++writes_left_[blob];
  }
}

// A blob from outside keeps its name, so no write of the net's own counts as its last.
void Translation::add_input(const Port& port, std::optional<int> rank) {
  model_.inputs.push_back(port);
  blobs_[port.name] = {port.name, rank};
  ++writes_left_[port.name];
}

void Translation::add_weight(const std::string& blob, const Tensor& tensor) {
  if (blobs_.contains(blob)) return;
  blobs_[blob] = {blob, static_cast<int>(tensor.shape().size())};
  model_.constants[blob] = tensor;
  ++writes_left_[blob];
}

void Translation::add_output(const std::string& blob) {
  if (!blobs_.contains(blob)) fail(ErrorKind::kBadFile, "nothing writes the output \"", blob, '"');
  const Blob& held = blobs_.at(blob);
  if (held.value.empty() || !output_names_.insert(held.value)) return;
  Port& port = model_.outputs.emplace_back(Port{held.value, held.type});
  if (held.rank) port.dimensions.emplace(*held.rank);
}

void Translation::enter(const Operator& op) {
  op_ = &op;
  inputs_.clear();
  for (const std::string& blob : op.inputs) {
    inputs_.push_back(blobs_.at(blob));
    if (inputs_.back().value.empty()) {
      fail(ErrorKind::kUnsupported, "it reads \"", blob,
           "\", a second output that hone does not compute");
    }
  }
  output_values_.clear();
  for (const std::string& blob : op.outputs) {
    const int number = ++writes_made_[blob];
    output_values_.push_back(--writes_left_[blob] == 0 ? blob : claim(text(blob, '#', number)));
    // SpatialBN's running statistics are written in place, and stay what they were.
    if (std::count(op.inputs.begin(), op.inputs.end(), blob) == 0) blobs_[blob] = {};
  }
}

const Blob& Translation::input(size_t index) const {
  if (index >= inputs_.size()) {
    fail(ErrorKind::kBadFile, "it has ", inputs_.size(), " inputs, and needs ", index + 1);
  }
  return inputs_[index];
}

const Tensor* Translation::find_constant(const Blob& blob) const {
  const auto found = model_.constants.find(blob.value);
  return found == model_.constants.end() ? nullptr : &found->second;
}

std::string Translation::image(size_t index, int rank) {
  const Blob& blob = input(index);
  if (!is_channels_last(*op_)) return blob.value;
  if (!blob.channels_first.empty()) return blob.channels_first;
  return emit("Transpose", {blob.value}, {{"perm", to_channels_first(rank)}});
}

std::string Translation::emit(const std::string& type, std::vector<std::string> inputs,
                              Attributes attributes) {
  std::string value = claim(output_values_[0] + '/' + type);
  model_.operators.push_back({type, std::move(inputs), {value}, std::move(attributes)});
  return value;
}

std::string Translation::constant(Tensor tensor) {
  std::string value = claim(output_values_[0] + "/argument");
  model_.constants[value] = std::move(tensor);
  return value;
}

std::string Translation::scalar(float value) {
  return constant(Tensor::of_floats({}, std::span(&value, 1)));
}

std::string Translation::integers(const Integers& values) {
  return constant(Tensor::of_integers({std::ssize(values)}, values));
}

void Translation::finish(std::optional<int> rank, size_t output) {
  if (rank > kMaxRank)
    fail(ErrorKind::kUnsupported, "its result has more than ", kMaxRank, " axes");
  Operator& last = model_.operators.back();
  last.outputs = {output_values_[output]};
  const DataType type = last.type == "Shape" ? DataType::kInt64 : DataType::kFloat32;
  blobs_[op_->outputs[output]] = {.value = output_values_[output], .rank = rank, .type = type};
}

void Translation::finish_image(std::optional<int> rank, bool channels_last) {
  if (!channels_last || !rank) return finish(rank);
  const std::string channels_first = model_.operators.back().outputs[0];
  emit("Transpose", {channels_first}, {{"perm", to_channels_last(*rank)}});
  finish(rank);
  blobs_[op_->outputs[0]].channels_first = channels_first;
}

void Translation::finish_as_constant(const Tensor& tensor) {
  model_.constants[output_values_[0]] = tensor;
  blobs_[op_->outputs[0]] = {output_values_[0], static_cast<int>(tensor.shape().size())};
}

void Translation::finish_untranslated() {
  Operator foreign = {.type = op_->type, .outputs = output_values_, .domain = "caffe2"};
  for (const Blob& blob : inputs_) foreign.inputs.push_back(blob.value);
  for (size_t i = 0; i < output_values_.size(); ++i) blobs_[op_->outputs[i]] = {output_values_[i]};
  model_.operators.push_back(std::move(foreign));
}

std::string Translation::claim(const std::string& wanted) {
  std::string name = wanted;
  while (!names_.insert(name)) name = text(wanted, '_', ++last_numbers_[wanted] + 1);
  return name;
}

Integers to_channels_first(int rank) {
  Integers order = axes_in_order(rank);
  std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return order;
}

Integers to_channels_last(int rank) {
  Integers order = axes_in_order(rank);
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

}  // namespace hone::core::caffe2
