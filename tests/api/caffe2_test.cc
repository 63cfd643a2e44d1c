// The nets here are put together by hand, with caffe2.proto's field numbers written out. The values
// that they have to give are those of Caffe2 in PyTorch 1.10.
#include <numeric>
#include <protozero/pbf_writer.hpp>

#include "formats/bytes.h"
#include "formats/onnx_reader.h"
#include "tests/api/session_fixture.h"

namespace hone {
namespace caffe2_nets {

using core::Attributes;
using core::Integers;
using core::Operator;
using Floats = std::vector<float>;
using Operators = std::vector<Operator>;
using Blobs = std::vector<std::string>;

void write_argument(protozero::pbf_writer message, const std::string& name,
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

std::vector<std::byte> net(const Operators& operators, const Blobs& inputs = {},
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
Floats counting(const Integers& shape) {
  Floats values(core::element_count(shape));
  std::iota(values.begin(), values.end(), 1.0F);
  return values;
}

Operator given(const std::string& blob, const Integers& shape, const Floats& values = {}) {
  return {"GivenTensorFill",
          {},
          {blob},
          {{"shape", shape}, {"values", values.empty() ? counting(shape) : values}}};
}

Operator filled(const std::string& blob, const Integers& shape, float value) {
  return {"ConstantFill", {}, {blob}, {{"shape", shape}, {"value", value}}};
}

Session open_nets(const Operators& predict, const Operators& init = {}, Options options = {}) {
  options.backend = Backend::kReference;
  return Session::open_caffe2(net(predict), net(init), options);
}

// One operator on x = 1, 2, 3, ..., and weights that count likewise.
struct Case {
  std::string type;
  std::vector<Integers> shapes;  // of x, and of each weight
  Attributes arguments;
  Integers result_shape = {};
  Floats result = {};  // its first values

  [[nodiscard]] Session open() const {
    Operator op = {type, {"x"}, {"y"}, arguments};
    Operators init;
    for (size_t i = 1; i < shapes.size(); ++i) {
      op.inputs.push_back(core::text("w", i));
      init.push_back(given(op.inputs.back(), shapes[i]));
    }
    std::string shape;
    for (const int64_t extent : shapes[0]) shape += core::text(shape.empty() ? "" : "x", extent);
    return open_nets({op}, init, {.input_shapes = {shape}});
  }
};

std::pair<const std::string, core::Attribute> is(const std::string& name, int64_t value) {
  return {name, value};
}

TEST(Caffe2, ComputesWhatCaffe2Does) {
  const std::pair<std::string, core::Attribute> nhwc = {"order", "NHWC"};
  const Integers image = {1, 1, 4, 4};
  const Integers filter = {1, 1, 3, 3};
  const std::vector<Case> cases = {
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
  for (const Case& each : cases) {
    SCOPED_TRACE(core::text(each.type, ", case ", &each - cases.data()));
    const Outputs outputs = each.open().infer(TensorView(counting(each.shapes[0]), each.shapes[0]));
    ASSERT_EQ(outputs[0].shape(), Shape(each.result_shape));
    for (size_t i = 0; i < each.result.size(); ++i) {
      EXPECT_NEAR(outputs[0].values()[i], each.result[i], 1e-3 * (1 + std::abs(each.result[i])))
          << i;
    }
  }
}

TEST(Caffe2, RefusesGeometryThatConflictsOrIsNotWhole) {
  const std::vector<std::pair<Attributes, std::string>> cases = {
      {{is("kernel", 3), {"kernels", Integers{3, 2}}}, "spellings of `kernel` conflict"},
      {{is("kernel", 3), is("stride", 1), is("stride_h", 2), is("stride_w", 1)},
       "`stride` conflict"},
      {{is("kernel", 3), is("pad_t", 1), is("pad_l", 1), is("pad_b", 1)}, "lacks `pad_r`"},
      {{is("kernel", 3), {"pads", Integers{1, 1}}}, "has to be 4 numbers"},
      {{is("kernel", 3), is("stride", 0)}, "numbers of 1 or more"},
      {{is("kernel", 3), is("pad", 1), is("legacy_pad", 2)}, "conflicts with the pads"},
      {{is("kernel", 3), is("legacy_pad", 4)}, "legacy_pad 4"},
      {{is("kernel", 3), {"order", "CHWN"}}, "neither NCHW nor NHWC"},
      {{is("global_pooling", 1), is("stride", 2)}, "global_pooling conflicts"},
      {{}, "MaxPool \"y\": it gives no kernel size"},
  };
  for (const auto& each : cases) {
    EXPECT_TRUE(is_refused(HONE_BAD_FILE, each.second, [&] {
      open_nets({{"MaxPool", {"x"}, {"y"}, each.first}});
    }));
  }
}

// It works in place, reuses names, has second outputs, and has a dummy for its input.
const Operators& classifier() {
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

Operators classifier_weights() {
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

TEST(Caffe2, TrainsItsBatchNormAndExportsAsOnnx) {
  Session session =
      open_nets(classifier(), classifier_weights(), {.optimizer = Adam{.learning_rate = 0.05F}});
  ASSERT_EQ(session.inputs().size(), 1);
  EXPECT_EQ(session.inputs()[0].name, "data");
  EXPECT_EQ(session.inputs()[0].shape, Shape({-1, 1, -1, -1}));
  ASSERT_EQ(session.outputs().size(), 1);
  EXPECT_EQ(session.outputs()[0].name, "a");

  const Samples samples(6);
  const float first_loss = train(session, samples);
  EXPECT_LT(train(session, samples, 30), first_loss / 2);
  const core::TemporaryFolder folder;
  session.save_checkpoint(folder / "state");
  const auto state = core::read_checkpoint(folder / "state").tensors;
  EXPECT_NE(state.at("scale").to_floats(), Floats({1, -1}));
  EXPECT_NE(state.at("variance").to_floats(), Floats({1, 1}));

  session.export_onnx(folder / "tuned.onnx");
  Session exported = Session::open(folder / "tuned.onnx", {.backend = Backend::kReference});
  expect_close(first_output(exported, samples.inputs()), first_output(session, samples.inputs()));
}

TEST(Caffe2, NumbersABlobsEarlierValues) {
  Session session = open_nets({{"Scale", {"x"}, {"a"}, {{"scale", 2.0F}}},
                               {"Add", {"a", "a"}, {"a"}},
                               {"Add", {"x", "a"}, {"x"}}},
                              {}, {.outputs = {"a#1", "a", "x#1"}});
  const Outputs outputs = session.infer(TensorView(Floats{1}, {1, 1}));
  EXPECT_EQ(outputs[0].values()[0], 2);
  EXPECT_EQ(outputs[1].values()[0], 4);
  EXPECT_EQ(outputs[2].values()[0], 5);
}

TEST(Caffe2, TellsDummyInputsFromWeights) {
  const auto inputs_of = [](const Operators& predict, const Operators& init,
                            const Blobs& declared) {
    Blobs names;
    for (const Port& port : Session::open_caffe2(net(predict, declared), net(init)).inputs()) {
      names.push_back(port.name);
    }
    return names;
  };
  const Operator dense = {"FC", {"x", "w", "b"}, {"y"}};
  const Operator weight = given("w", {1, 1});
  const Operator bias = filled("b", {1}, 0);
  EXPECT_EQ(inputs_of({dense}, {weight, bias}, {"w", "x", "b"}), Blobs{"x"});
  EXPECT_EQ(inputs_of({dense}, {weight, bias, given("x", {2, 1})}, {"x", "w", "b"}), Blobs{"x"});
  EXPECT_EQ(inputs_of({dense, {"Add", {"y", "other"}, {"y"}}, {"Mul", {"y", "half"}, {"y"}}},
                      {weight, bias, given("x", {1, 1}), given("other", {1, 1}),
                       filled("half", {1}, 0.5F)},
                      {"other", "x"}),
            Blobs({"other", "x"}));
}

TEST(Caffe2, BroadcastsAlongAnAxisOfAnInputOfUnknownRank) {
  Session session = open_nets({{"Sub", {"x", "w"}, {"y"}, {is("broadcast", 1), is("axis", 1)}}},
                              {given("w", {2})});
  EXPECT_EQ(first_output(session, TensorView(counting({4}), {2, 2})), Floats({0, 0, 2, 2}));
  EXPECT_EQ(first_output(session, TensorView(counting({4}), {1, 2, 2})), Floats({0, 1, 1, 2}));
}

TEST(Caffe2, TransposesAChannelsLastChainOnlyAtItsEnds) {
  const std::pair<std::string, core::Attribute> nhwc = {"order", "NHWC"};
  Session session = open_nets({{"MaxPool", {"x"}, {"a"}, {nhwc, is("kernel", 2)}},
                               {"Mul", {"a", "w"}, {"a"}, {is("broadcast", 1)}},
                               {"Relu", {"a"}, {"b"}},
                               {"Concat", {"a", "b"}, {"a", "split"}, {nhwc}},
                               {"AveragePool", {"a"}, {"y"}, {nhwc, is("global_pooling", 1)}}},
                              {given("w", {2}, {1, -1})});
  EXPECT_EQ(first_output(session, TensorView(counting({8}), {1, 2, 2, 2})), Floats({7, -8, 7, 0}));
  const core::TemporaryFolder folder;
  session.export_onnx(folder / "net.onnx");
  const Operators exported = core::read_onnx(folder / "net.onnx").operators;
  EXPECT_EQ(std::count_if(exported.begin(), exported.end(),
                          [](const Operator& op) { return op.type == "Transpose"; }),
            2);
}

TEST(Caffe2, OpensWithAnUnknownOperatorAndRunsWhenCutAheadOfIt) {
  const Operators predict = {{"Relu", {"x"}, {"a"}}, {"RoIAlign", {"a"}, {"y"}}};
  EXPECT_EQ(open_nets(predict).blockers().at(0), "unsupported operator caffe2.RoIAlign (\"y\")");
  Session cut = open_nets(predict, {}, {.outputs = {"a"}});
  EXPECT_EQ(first_output(cut, TensorView(Floats{-1, 2}, {1, 2})), Floats({0, 2}));
}

TEST(Caffe2, NamesWhatIsWrongWithAPair) {
  const Operators weights = classifier_weights();
  EXPECT_TRUE(
      is_refused(HONE_BAD_FILE, "Is it the init_net?", [&] { open_nets(weights, classifier()); }));
  EXPECT_TRUE(is_refused(HONE_BAD_FILE, "\"filter\", which the init_net does not fill",
                         [&] { open_nets(classifier()); }));
  EXPECT_TRUE(
      is_refused(HONE_BAD_FILE, "give its init_net", [&] { Session::open(net(classifier())); }));
  EXPECT_TRUE(is_refused(HONE_UNSUPPORTED, "XavierFill \"filter\"", [&] {
    open_nets(classifier(), {{"XavierFill", {}, {"filter"}}});
  }));
  EXPECT_TRUE(is_refused(HONE_BAD_FILE, "GivenTensorFill \"filter\"", [&] {
    open_nets(classifier(), {given("filter", {2, 2}, {1})});
  }));
  EXPECT_TRUE(is_refused(HONE_UNSUPPORTED, "too large", [&] {
    open_nets(classifier(), {filled("filter", {1 << 20, 1 << 20}, 0)});
  }));
  EXPECT_TRUE(is_refused(HONE_UNSUPPORTED, "text format", [&] {
    Session::open_caffe2(core::to_bytes("name: \"net\""), net(weights));
  }));
  EXPECT_TRUE(is_refused(HONE_UNSUPPORTED, "\"mask\", a second output", [&] {
    open_nets({{"Dropout", {"x"}, {"a", "mask"}}, {"Mul", {"a", "mask"}, {"y"}}});
  }));
  const std::vector<std::byte> whole = net(weights);
  for (size_t size = 0; size < whole.size(); size += 7) {
    EXPECT_THROW(Session::open_caffe2(net(classifier()), std::span(whole).first(size)), Error)
        << size;
  }
}

TEST(Caffe2, NeverOverwritesEitherFile) {
  const core::TemporaryFolder folder;
  core::write_file(folder / "predict.pb", net(classifier()));
  core::write_file(folder / "init.pb", net(classifier_weights()));
  Session session = Session::open_caffe2(folder / "predict.pb", folder / "init.pb");
  for (const char* name : {"predict.pb", "init.pb"}) {
    EXPECT_TRUE(is_refused(HONE_INVALID_ARGUMENT, "never overwritten",
                           [&] { session.export_onnx(folder / name); }));
  }
}

}  // namespace caffe2_nets
}  // namespace hone
