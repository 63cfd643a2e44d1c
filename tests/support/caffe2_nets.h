// The nets here are put together by hand, with caffe2.proto's field numbers written out. The values
// that they have to give are those of Caffe2 in PyTorch 1.10.
#pragma once

#include <cmath>
#include <numeric>
#include <protozero/pbf_writer.hpp>

#include "formats/bytes.h"
#include "tests/support/model_builder.h"

namespace hone::caffe2_nets {

using core::Attributes;
using core::Integers;
using core::Operator;
using Floats = std::vector<float>;
using Operators = std::vector<Operator>;
using Blobs = std::vector<std::string>;

inline void write_argument(protozero::pbf_writer message, const std::string& name,
                           const core::Attribute& value) {
  message.add_string(1, name);
  if (const auto* real = std::get_if<float>(&value)) message.add_float(2, *real);
  if (const auto* integer = std::get_if<int64_t>(&value)) message.add_int64(3, *integer);
  if (const auto* string = std::get_if<std::string>(&value)) message.add_string(4, *string);
  if (const auto* reals = std::get_if<Floats>(&value)) {
    for (const float each : *reals) message.add_float(5, each);
  }
  if (const auto* integers = std::get_if<Integers>(&value)) {
    for (const int64_t each : *integers) message.add_int64(6, each);
  }
}

inline std::vector<std::byte> net(const Operators& operators, const Blobs& inputs = {},
                                  const Blobs& outputs = {}) {
  std::string file;
  protozero::pbf_writer message(file);
  message.add_string(1, "net");
  for (const Operator& op : operators) {
    protozero::pbf_writer definition(message, 2);
    for (const std::string& blob : op.inputs) definition.add_string(1, blob);
    for (const std::string& blob : op.outputs) definition.add_string(2, blob);
    definition.add_string(4, op.type);
    for (const auto& [name, value] : op.attributes) write_argument({definition, 5}, name, value);
  }
  for (const std::string& blob : inputs) message.add_string(7, blob);
  for (const std::string& blob : outputs) message.add_string(8, blob);
  return core::to_bytes(file);
}

// 1, 2, 3, ...
inline Floats counting(const Integers& shape) {
  Floats values(core::element_count(shape));
  std::iota(values.begin(), values.end(), 1.0F);
  return values;
}

inline Operator given(const std::string& blob, const Integers& shape, const Floats& values = {}) {
  return {"GivenTensorFill",
          {},
          {blob},
          {{"shape", shape}, {"values", values.empty() ? counting(shape) : values}}};
}

inline Operator filled(const std::string& blob, const Integers& shape, float value) {
  return {"ConstantFill", {}, {blob}, {{"shape", shape}, {"value", value}}};
}

// One operator on x = 1, 2, 3, ..., and weights that count likewise.
struct Case {
  std::string type;
  std::vector<Integers> shapes;  // of x, and of each weight
  Attributes arguments;
  Integers result_shape = {};
  Floats result = {};  // its first values

  [[nodiscard]] Operators predict() const {
    Operator op = {type, {"x"}, {"y"}, arguments};
    for (size_t i = 1; i < shapes.size(); ++i) op.inputs.push_back(core::text("w", i));
    return {op};
  }
  [[nodiscard]] Operators init() const {
    Operators fills;
    for (size_t i = 1; i < shapes.size(); ++i)
      fills.push_back(given(core::text("w", i), shapes[i]));
    return fills;
  }
  [[nodiscard]] std::string input_shape() const {
    std::string shape;
    for (const int64_t extent : shapes[0]) shape += core::text(shape.empty() ? "" : "x", extent);
    return shape;
  }
};

inline std::pair<const std::string, core::Attribute> is(const std::string& name, int64_t value) {
  return {name, value};
}

inline std::vector<Case> operator_cases() {
  const std::pair<std::string, core::Attribute> nhwc = {"order", "NHWC"};
  const Integers image = {1, 1, 4, 4};
  const Integers filter = {1, 1, 3, 3};
  return {
      {"Conv",
       {image, filter, {1}},
       {is("kernel", 3), is("pad", 1), is("stride", 2)},
       {1, 1, 2, 2},
       {112, 218, 364, 574}},
      {"Conv",
       {image, filter},
       {{"kernels", Integers{3, 3}}, {"pads", Integers{1, 0, 0, 2}}, {"strides", Integers{2, 1}}},
       {1, 1, 2, 4},
       {178, 217, 145, 72, 528, 573}},
      {"Conv",
       {image, {1, 1, 3, 2}},
       {is("kernel_h", 3), is("kernel_w", 2), is("pad_t", 1), is("pad_l", 0), is("pad_b", 2),
        is("pad_r", 1)},
       {1, 1, 5, 4},
       {72, 90, 108, 52, 149, 170}},
      {"Conv",
       {image, {1, 1, 2, 2}},
       {is("kernel", 2), is("dilation_h", 2), is("dilation_w", 1)},
       {1, 1, 2, 3},
       {72, 82, 92, 112, 122, 132}},
      {"Conv",
       {image, filter},
       {is("kernel", 3), is("stride", 2), is("legacy_pad", 2)},
       {1, 1, 2, 2},
       {348, 252, 274, 175}},
      {"Conv",
       {image, filter},
       {is("kernel", 3), is("stride", 2), is("legacy_pad", 3)},
       {1, 1, 2, 2},
       {348, 252, 274, 175}},
      {"Conv",
       {{1, 2, 2, 4}, {2, 2, 2, 2}},
       {is("kernel", 2), is("group", 2), nhwc},
       {1, 1, 1, 2},
       {352, 1032}},
      {"ConvRelu", {{1, 1, 4}, {1, 1, 3}}, {{"kernels", Integers{3}}}, {1, 1, 2}, {14, 20}},
      {"ConvTranspose",
       {{1, 1, 2, 2}, filter, {1}},
       {is("kernel", 3), is("stride", 2), is("pad", 1), is("adj", 1)},
       {1, 1, 4, 4},
       {6, 15, 11, 13, 15, 37}},
      {"ConvTranspose",
       {{1, 1, 2, 2}, {2, 2, 2, 3}},
       {is("kernel", 2), is("legacy_pad", 2), nhwc},
       {1, 2, 3, 3},
       {27, 30, 33, 91, 101, 111}},
      {"MaxPool",
       {image},
       {is("kernel", 3), is("stride", 2), is("legacy_pad", 3)},
       {1, 1, 2, 2},
       {11, 12, 15, 16}},
      {"MaxPool",
       {filter},
       {is("kernel", 2), is("stride", 2), is("pad", 1), is("legacy_pad", 3)},
       {1, 1, 2, 2},
       {1, 3, 7, 9}},
      {"MaxPool", {{1, 2, 2, 2}}, {is("global_pooling", 1), nhwc}, {1, 1, 1, 2}, {7, 8}},
      {"AveragePool",
       {image},
       {is("kernel", 3), is("stride", 2), is("pad", 1)},
       {1, 1, 2, 2},
       {3.5F, 5, 9.5F, 11}},
      {"AveragePool",
       {image},
       {is("kernel", 3), is("stride", 2), is("pad", 1), is("legacy_pad", 3),
        is("count_include_pad", 1)},
       {1, 1, 3, 3},
       {1.5556F, 3.3333F, 1.3333F, 6.3333F, 11, 4}},
      {"SpatialBN",
       {{1, 1, 2, 2}, {2}, {2}, {2}, {2}},
       {is("is_test", 1), nhwc},
       {1, 1, 2, 2},
       {1, 2, 3, 4.8284F}},
      {"LRN",
       {{1, 3, 1, 1}},
       {is("size", 3), {"alpha", 1.0F}, {"beta", 0.5F}},
       {1, 3, 1, 1},
       {0.61237F, 0.84017F, 1.299F}},
      {"LRN", {{1, 3, 1, 1}}, {is("size", 3)}, {1, 3, 1, 1}, {1, 2, 3}},
      {"ResizeNearest", {{1, 1, 1, 4}}, {{"width_scale", 1.5F}}, {1, 1, 1, 6}, {1, 1, 2, 3, 3, 4}},
      {"ChannelShuffle", {{1, 6, 1, 1}}, {is("group", 2)}, {1, 6, 1, 1}, {1, 4, 2, 5, 3, 6}},
      {"AffineChannel", {{1, 2, 1, 2}, {2}, {2}}, {}, {1, 2, 1, 2}, {2, 3, 8, 10}},
      {"FC", {{1, 2, 2}, {2, 4}, {2}}, {}, {1, 2}, {31, 72}},
      {"FC", {{1, 2, 2}, {3, 2}, {3}}, {is("axis", 2)}, {1, 2, 3}, {6, 13, 20, 12, 27, 42}},
      {"MatMul", {{1, 2}, {3, 2}}, {is("trans_b", 1)}, {1, 3}, {5, 11, 17}},
      {"Mul", {{1, 2, 1, 2}, {2}}, {is("broadcast", 1), is("axis", 1)}, {1, 2, 1, 2}, {1, 2, 6, 8}},
      {"Add", {{1, 2, 2}, {2}}, {is("broadcast", 1)}, {1, 2, 2}, {2, 4, 4, 6}},
      {"Sub",
       {{1, 2, 1, 2}, {2}},
       {is("broadcast", 1), {"axis_str", "C"}},
       {1, 2, 1, 2},
       {0, 1, 1, 2}},
      {"Clip", {{1, 3}}, {{"max", 2.0F}}, {1, 3}, {1, 2, 2}},
      {"Softmax", {{1, 2, 2}}, {}, {1, 2, 2}, {0.032059F, 0.087144F, 0.23688F, 0.64391F}},
      {"Concat", {{1, 2}, {1, 2}}, {is("axis", 2), is("add_axis", 1)}, {1, 2, 2}, {1, 1, 2, 2}},
      {"Reshape", {{1, 4}}, {{"shape", Integers{0, 2, -1}}}, {1, 2, 2}, {1, 2, 3, 4}},
  };
}

// It works in place, reuses names, has second outputs, and has a dummy for its input.
inline const Operators& classifier() {
  static const Operators operators = {
      {"Conv", {"data", "filter"}, {"a"}, {is("kernel", 3), is("pad", 1)}},
      {"SpatialBN", {"a", "scale", "shift", "mean", "variance"}, {"b"}, {is("is_test", 1)}},
      {"Relu", {"b"}, {"b"}},
      {"AveragePool", {"b"}, {"a"}, {is("global_pooling", 1)}},
      {"Dropout", {"a"}, {"a", "mask"}, {{"ratio", 0.0F}, is("is_test", 1)}},
      {"Reshape", {"a", "flat"}, {"b", "old_shape"}},
      {"FC", {"b", "matrix", "bias"}, {"a"}},
      {"Softmax", {"a"}, {"a"}}};
  return operators;
}

inline Operators classifier_weights() {
  Floats filter = counting({2, 1, 3, 3});
  for (float& value : filter) value = std::sin(value) / 4 + 0.1F;
  return {
      filled("data", {1}, 0),
      given("filter", {2, 1, 3, 3}, filter),
      given("scale", {2}, {1, -1}),
      filled("shift", {2}, 0),
      filled("mean", {2}, 0),
      filled("variance", {2}, 1),
      {"GivenTensorIntFill", {}, {"flat"}, {{"shape", Integers{2}}, {"values", Integers{-1, 2}}}},
      given("matrix", {3, 2}, {0.1F, -0.2F, 0.3F, 0.1F, -0.1F, 0.2F}),
      filled("bias", {3}, 0)};
}

}  // namespace hone::caffe2_nets
