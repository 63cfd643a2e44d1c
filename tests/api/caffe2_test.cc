#include "formats/bytes.h"
#include "formats/onnx_reader.h"
#include "tests/api/session_fixture.h"
#include "tests/support/caffe2_nets.h"

namespace hone {
namespace caffe2_nets {

Session open_nets(const Operators& predict, const Operators& init = {}, Options options = {}) {
  options.backend = Backend::kReference;
  return Session::open_caffe2(net(predict), net(init), options);
}

TEST(Caffe2, ComputesWhatCaffe2Does) {
  const std::vector<Case> cases = operator_cases();
  for (const Case& each : cases) {
    SCOPED_TRACE(core::text(each.type, ", case ", &each - cases.data()));
    Session session =
        open_nets(each.predict(), each.init(), {.input_shapes = {each.input_shape()}});
    const Outputs outputs =
        session.infer(TensorView(counting(each.shapes[0]), std::span(each.shapes[0])));
    ASSERT_EQ(outputs[0].shape(), Shape(std::span(each.result_shape)));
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
  EXPECT_TRUE(is_refused(HONE_UNSUPPORTED, "generated and not stored", [&] {
    open_nets(classifier(), {filled("filter", {1 << 15, 1 << 15}, 0)});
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
