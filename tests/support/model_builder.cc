#include "tests/support/model_builder.h"

#include <utility>

#include "tests/support/numbers.h"

namespace hone::core {

ModelBuilder::ModelBuilder(int64_t opset) {
  model_.name = "test";
  model_.ir_version = 8;
  model_.opsets[""] = opset;
}

std::string ModelBuilder::input(const std::string& name, const Shape& shape, DataType type) {
  std::vector<Dimension> dimensions;
  for (const int64_t extent : shape) dimensions.push_back({extent});
  model_.inputs.push_back({name, type, std::move(dimensions)});
  return name;
}

std::string ModelBuilder::constant(const std::string& name, Tensor tensor) {
  model_.constants[name] = std::move(tensor);
  return name;
}

std::string ModelBuilder::weight(const std::string& name, const Shape& shape, float low,
                                 float high) {
  return constant(name, uniform_tensor(shape, low, high, random_));
}

std::string ModelBuilder::floats(const Shape& shape, const std::vector<float>& values) {
  return constant(next_name("floats"), Tensor::of_floats(shape, values));
}

std::string ModelBuilder::integers(const Integers& values) {
  return constant(next_name("integers"), Tensor::of_integers({std::ssize(values)}, values));
}

std::string ModelBuilder::add(const std::string& type, std::vector<std::string> inputs,
                              Attributes attributes, std::string name) {
  if (name.empty()) name = next_name(type);
  model_.operators.push_back({type, std::move(inputs), {name}, std::move(attributes), name});
  return name;
}

std::string ModelBuilder::conv(const std::string& name, const std::string& x, const Shape& filter,
                               Attributes attributes, bool bias) {
  std::vector<std::string> inputs = {x, weight(name + ".weight", filter)};
  if (bias) inputs.push_back(weight(name + ".bias", {filter[0]}));
  return add("Conv", std::move(inputs), std::move(attributes), name);
}

std::string ModelBuilder::batch_norm(const std::string& name, const std::string& x,
                                     int64_t channels) {
  return add("BatchNormalization",
             {x, weight(name + ".weight", {channels}, 0.5F, 1.5F),
              weight(name + ".bias", {channels}), weight(name + ".running_mean", {channels}),
              weight(name + ".running_var", {channels}, 0.5F, 1.5F)},
             {}, name);
}

std::string ModelBuilder::dense(const std::string& name, const std::string& x, int64_t in,
                                int64_t out) {
  return add("Gemm", {x, weight(name + ".weight", {out, in}), weight(name + ".bias", {out})},
             {{"transB", int64_t{1}}}, name);
}

Model ModelBuilder::finish(const std::vector<std::string>& outputs) const {
  Model model = model_;
  for (const std::string& output : outputs) model.outputs.push_back({output});
  return model;
}

std::string ModelBuilder::next_name(const std::string& stem) const {
  return text(stem, '_', model_.operators.size() + model_.constants.size());
}

Model small_classifier() {
  ModelBuilder model;
  std::string x = model.input("input", {1, 1, 6, 6});
  x = model.conv("conv", x, {4, 1, 3, 3}, {{"pads", Integers{1, 1, 1, 1}}});
  x = model.add("Relu", {model.batch_norm("bn", x, 4)});
  x = model.add("MaxPool", {x}, {{"kernel_shape", Integers{2, 2}}, {"strides", Integers{2, 2}}});
  return model.finish({model.dense("fc", model.add("Flatten", {x}), 36, 3)});
}

}  // namespace hone::core
