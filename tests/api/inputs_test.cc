// The options that fit a model to an app: its outputs, its inputs' shapes and types, and
// preprocessing.
#include "formats/onnx_reader.h"
#include "tests/api/session_fixture.h"

namespace hone {
namespace fitted_models {

using core::Integers;
using core::ModelBuilder;
using Floats = std::vector<float>;
using Bytes = std::vector<uint8_t>;

class Inputs : public SessionFixture {
 protected:
  core::Model exported(Session& session) const {
    session.export_onnx(folder / "exported.onnx");
    return core::read_onnx(folder / "exported.onnx");
  }
};

INSTANTIATE_TEST_SUITE_P(, Inputs, every_backend(), backend_name);

Bytes ramp(size_t count) {
  Bytes bytes(count);
  for (size_t i = 0; i < count; ++i) bytes[i] = static_cast<uint8_t>(i * 7 % 251);
  return bytes;
}

// Its output is its input as [N, C, H, W], and a pool shows where the channels are.
core::Model mirror(const Integers& shape, bool channels_last = false, int64_t opset = 17) {
  ModelBuilder model(opset);
  std::string x = model.input("x", shape);
  if (channels_last) x = model.add("Transpose", {x}, {{"perm", Integers{0, 3, 1, 2}}});
  return model.finish({model.add("MaxPool", {x}, {{"kernel_shape", Integers{1, 1}}})});
}

// Two inputs, and a tail that does not train.
core::Model thresholded_classifier() {
  ModelBuilder model;
  const std::string features = model.add("Flatten", {model.input("image:0", {1, 1, 6, 6})});
  const std::string hidden =
      model.add("Relu", {model.dense("body", features, 36, 8)}, {}, "hidden");
  const std::string scores =
      model.add("Softmax", {model.dense("head", hidden, 8, 3)}, {}, "scores");
  const std::string kept = model.add("Mul", {scores, model.input("float", {})});
  const std::string best = model.add("ArgMax", {kept}, {{"axis", int64_t{1}}}, "best");
  return model.finish({model.add("Cast", {best}, {{"to", int64_t{1}}})});
}

TEST_P(Inputs, ACutDropsInputsAndDescribesItsOutputs) {
  const Session session = open({.outputs = {"scores", "hidden"}}, thresholded_classifier());
  EXPECT_EQ(session.inputs().size(), 1);
  EXPECT_EQ(session.outputs().at(0).shape, Shape({1, 3}));
  EXPECT_EQ(session.outputs().at(1).name, "hidden");
  EXPECT_EQ(open({.outputs = {"best"}}, thresholded_classifier()).outputs().at(0).type, HONE_INT64);

  const auto cut = [](const std::vector<std::string>& outputs) {
    return [=] { open({.outputs = outputs}, thresholded_classifier()); };
  };
  EXPECT_TRUE(is_refused(HONE_INVALID_ARGUMENT, "are \"scores\" (Softmax)", cut({"score"})));
  EXPECT_TRUE(is_refused(HONE_INVALID_ARGUMENT, "given twice", cut({"best", "best"})));
}

TEST_P(Inputs, OneCheckpointServesTheModelUnderAnyEdits) {
  const Samples samples(6);
  Session tuned = open({.outputs = {"scores"}}, thresholded_classifier());
  train(tuned, samples, 3);
  tuned.save_checkpoint(folder / "scores");

  Session body =
      open({.outputs = {"hidden"}, .preprocessing = {{.scale = {2}}}}, thresholded_classifier());
  body.load_checkpoint(folder / "scores");
  EXPECT_FALSE(body.parameters().back().trains);
  EXPECT_FALSE(exported(body).constants.contains("head.weight"));
  body.save_checkpoint(folder / "body");

  Session whole = open({}, thresholded_classifier());
  whole.load_checkpoint(folder / "body");
  Session again = open({.outputs = {"scores"}}, exported(whole));
  expect_close(first_output(again, samples.inputs()), first_output(tuned, samples.inputs()));
}

TEST_P(Inputs, ASpecNamesItsInputWhateverTheNameLooksLike) {
  Session session =
      open({.input_shapes = {"image:0:uint8:1x1x4x9", "float:float64"}}, thresholded_classifier());
  const core::Model model = exported(session);
  const std::vector<Port> inputs = open({}, model).inputs();
  EXPECT_EQ(inputs.at(0).name, "image:0");
  EXPECT_EQ(inputs.at(0).type, HONE_UINT8);
  EXPECT_EQ(inputs.at(0).shape, Shape({1, 1, 4, 9}));
  EXPECT_EQ(inputs.at(1).type, HONE_FLOAT64);
  EXPECT_EQ(model.operators.at(0).type, "Cast");
  EXPECT_EQ(open({.input_shapes = {"uint8"}}).inputs().at(0).type, HONE_UINT8);
}

TEST_P(Inputs, AShapeFreesOrFixesAxesOfTheInputAndTheOutput) {
  Session free = open({.input_shapes = {"-1x2x-1x-1"}}, mirror({1, 2, 3, 3}));
  EXPECT_EQ(free.outputs().at(0).shape, Shape({-1, -1, -1, -1}));
  EXPECT_EQ(first_output(free, TensorView(Floats{1, 2}, {1, 2, 1, 1})), Floats({1, 2}));
  EXPECT_EQ(open({.input_shapes = {"x:-1x2x5x4"}}, mirror({-1, 2, -1, -1})).outputs().at(0).shape,
            Shape({-1, 2, 5, 4}));
}

TEST_P(Inputs, ABadSpecIsRefusedWithTheListOfInputs) {
  const std::vector<std::vector<std::string>> cases = {{""},
                                                       {"image:0"},
                                                       {"image:1x1x6x6"},
                                                       {"1x1x6x6"},
                                                       {"image:0:1x"},
                                                       {"image:0:1x0x6"},
                                                       {"image:0:1x-2"},
                                                       {"image:0:1,1,6,6"},
                                                       {"image:0:pixel:1x1x6x6"},
                                                       {"image:0:1x99999999999"},
                                                       {"image:0:1x1x1x1x1x1x1x1x1"},
                                                       {"image:0:uint8", "image:0:1x1x6x6"}};
  for (const std::vector<std::string>& specs : cases) {
    EXPECT_TRUE(is_refused(HONE_INVALID_ARGUMENT, "image:0: float32 [1, 1, 6, 6]", [&] {
      open({.input_shapes = specs}, thresholded_classifier());
    })) << specs[0];
  }
}

TEST_P(Inputs, ABatchSizeIsWrittenIntoTheReshapesThatFixIt) {
  ModelBuilder builder;
  const std::string rows = builder.add(
      "Reshape", {builder.input("x", {1, 1, 6, 6}), builder.integers({1, -1, 4})}, {}, "rows");
  const core::Model model =
      builder.finish({builder.add("Reshape", {rows, builder.integers({1, 36})}, {}, "flat")});
  const std::vector<std::tuple<Options, Integers, Integers>> cases = {
      {{.input_batch = 4}, {4, -1, 4}, {4, 36}},
      {{.input_shapes = {"4x1x6x6"}}, {4, -1, 4}, {4, 36}},
      {{.input_batch = -1}, {-1, 9, 4}, {-1, 36}}};
  for (const auto& [options, first, second] : cases) {
    Session session = open(options, model);
    const core::Model written = exported(session);
    EXPECT_EQ(written.constants.at(written.operators.at(0).inputs[1]).to_integers(), first);
    EXPECT_EQ(written.constants.at(written.operators.at(1).inputs[1]).to_integers(), second);
    EXPECT_EQ(session.outputs().at(0).shape, Shape(std::span(second)));
    for (const Samples& samples : {Samples(4), Samples(3)}) {
      EXPECT_EQ(first_output(session, samples.inputs()), samples.pixels);
    }
  }
}

TEST_P(Inputs, ABatchSizeThatWouldMixSamplesIsRefused) {
  ModelBuilder builder;
  const core::Model model =
      builder.finish({builder.add("ReduceMean", {builder.input("x", {1, 4})}, {}, "all")});
  EXPECT_TRUE(
      is_refused(HONE_UNSUPPORTED, "ReduceMean \"all\"", [&] { open({.input_batch = 2}, model); }));
  EXPECT_TRUE(is_refused(HONE_INVALID_ARGUMENT, "batch size is -2",
                         [&] { open({.input_batch = -2}, model); }));
}

TEST_P(Inputs, MeanAndScaleFollowTheGraphsChannelAxisAt3x3x3) {
  const Floats mean = {1, 2, 3};
  const Floats scale = {2, -1, 0.5F};
  const Bytes bytes = ramp(27);
  const Floats raw(bytes.begin(), bytes.end());
  for (const int64_t opset : {6, 17}) {
    for (const bool model_is_last : {false, true}) {
      for (const bool app_is_last : {false, true}) {
        Floats expected(27);
        for (size_t i = 0; i < 27; ++i) {
          const size_t channel = i / 9;
          const float value = raw[model_is_last || app_is_last ? i % 9 * 3 + channel : i];
          expected[i] = (value - mean[channel]) * scale[channel];
        }
        Session session =
            open({.preprocessing = {{.mean = mean, .scale = scale, .channels_last = app_is_last}}},
                 mirror({1, 3, 3, 3}, model_is_last, opset));
        Session reopened = open({}, exported(session));
        expect_close(first_output(session, TensorView(raw, {1, 3, 3, 3})), expected);
        expect_close(first_output(reopened, TensorView(bytes, {1, 3, 3, 3})), expected);
      }
    }
  }
}

TEST_P(Inputs, PixelsOfEachFormatReachTheModelInItsOrder) {
  struct Case {
    Pixels pixels;
    int64_t channels;
    Pixels model_pixels;
    Integers places;
  };
  using enum Pixels;
  const std::vector<Case> cases = {{kRgb, 3, kNone, {0, 1, 2}},  {kBgr, 3, kNone, {2, 1, 0}},
                                   {kRgba, 4, kNone, {0, 1, 2}}, {kBgra, 4, kNone, {2, 1, 0}},
                                   {kRgba, 4, kBgr, {2, 1, 0}},  {kBgra, 4, kNone, {2, 1, 0, 3}},
                                   {kGrey, 1, kNone, {0, 0, 0}}, {kGrey, 1, kNone, {0}}};
  constexpr int64_t kWidth = 300;
  for (const auto& [pixels, channels, model_pixels, places] : cases) {
    Session session = open({.preprocessing = {{.pixels = pixels, .model_pixels = model_pixels}}},
                           mirror({1, std::ssize(places), 2, kWidth}));
    EXPECT_EQ(session.inputs().at(0).type, HONE_UINT8);
    EXPECT_EQ(session.inputs().at(0).shape, Shape({1, 2, kWidth, channels}));
    for (const int64_t gap : {0, 5}) {
      const int64_t stride = kWidth * channels + gap;
      const Bytes bytes = ramp(4 * stride - gap);
      Floats expected;
      for (int64_t image = 0; image < 2; ++image) {
        for (const int64_t place : places) {
          for (int64_t i = 0; i < 2 * kWidth; ++i) {
            expected.push_back(
                bytes[(2 * image + i / kWidth) * stride + i % kWidth * channels + place]);
          }
        }
      }
      const TensorView images = TensorView(bytes, {2, 2, kWidth, channels}).with_row_stride(stride);
      EXPECT_EQ(first_output(session, images), expected);
      expected.erase(expected.begin(), expected.begin() + std::ssize(expected) / 2);
      EXPECT_EQ(first_output(session, images.batch(1, 1)), expected);
    }
  }
}

TEST_P(Inputs, PreprocessingTrainsAsPreprocessedDataDoesAndDoesNotTrainItself) {
  ModelBuilder builder;
  const std::string features = builder.conv("conv", builder.input("x", {1, 3, 2, 2}), {4, 3, 2, 2});
  const core::Model model =
      builder.finish({builder.dense("fc", builder.add("Flatten", {features}), 4, 3)});
  const Preprocessing steps = {.mean = {120, 110, 100}, .scale = {0.01F}, .pixels = Pixels::kBgra};
  const Bytes pixels = ramp(3 * 4 * 4);
  Samples by_hand({3, 3, 2, 2});
  for (size_t i = 0; i < by_hand.pixels.size(); ++i) {
    const size_t channel = i / 4 % 3;
    by_hand.pixels[i] =
        (static_cast<float>(pixels[i / 12 * 16 + i % 4 * 4 + 2 - channel]) - steps.mean[channel]) *
        0.01F;
  }
  Session session =
      open({.optimizer = Sgd{.learning_rate = 0.1F}, .preprocessing = {steps}}, model);
  Session plain = open({.optimizer = Sgd{.learning_rate = 0.1F}}, model);
  const TensorView images(pixels, {3, 2, 2, 4});
  for (int step = 0; step < 3; ++step) {
    EXPECT_NEAR(session.train_step(images, by_hand.labels()), train(plain, by_hand), 1e-4);
  }
  Session reopened = open({}, exported(session));
  expect_close(first_output(reopened, images), first_output(plain, by_hand.inputs()));
  for (const Session* each : {&session, &reopened}) {
    for (const Parameter& parameter : each->parameters()) {
      EXPECT_EQ(parameter.trains, !parameter.name.starts_with("x/")) << parameter.name;
    }
  }
}

TEST(Preprocessing, LaunchesNoKernelOfItsOwn) {
  const auto launches = [](bool channels_last, const Preprocessing& steps) {
    ModelBuilder builder;
    std::string x = builder.input("x", channels_last ? Integers{1, 8, 8, 3} : Integers{1, 3, 8, 8});
    if (channels_last) x = builder.add("Transpose", {x}, {{"perm", Integers{0, 3, 1, 2}}});
    const core::Model model = builder.finish({builder.conv("stem", x, {16, 3, 3, 3})});
    Session session = Session::open(core::serialize_onnx(model), {.preprocessing = {steps}});
    const Shape shape = session.inputs().at(0).shape.value_or(Shape());
    const Bytes bytes = ramp(core::element_count(shape));
    return session.profile(TensorView(bytes, shape), {}, 1).launches.size();
  };
  for (const bool channels_last : {false, true}) {
    for (const Pixels pixels : {Pixels::kNone, Pixels::kGrey, Pixels::kRgba, Pixels::kBgra}) {
      EXPECT_EQ(launches(channels_last, {.mean = {1, 2, 3}, .scale = {2}, .pixels = pixels}),
                launches(channels_last, {}));
    }
  }
}

TEST_P(Inputs, PreprocessingThatDoesNotFitIsRefused) {
  const std::vector<std::pair<Preprocessing, std::string>> cases = {
      {{.mean = {1, 2}}, "takes 1 channels, and the mean has 2"},
      {{.scale = {INFINITY}}, "finite"},
      {{.pixels = Pixels::kRgb}, "no grey channel"},
      {{.model_pixels = Pixels::kBgr}, "not the app's"},
      {{.channels_last = true, .channel_axis = 4}, "the channel axis is 4"},
      {{.input = "image", .scale = {2}}, "no input \"image\""}};
  for (const auto& each : cases) {
    EXPECT_TRUE(is_refused(HONE_INVALID_ARGUMENT, each.second,
                           [&] { open({.preprocessing = {each.first}}); }));
  }
  EXPECT_TRUE(is_refused(HONE_INVALID_ARGUMENT, "twice", [&] {
    open({.preprocessing = {{}, {}}});
  }));
}

TEST_P(Inputs, AChannelAxisThatTheGraphHidesHasToBeNamed) {
  ModelBuilder builder;
  const core::Model model =
      builder.finish({builder.add("Flatten", {builder.input("x", {1, 2, 2})})});
  EXPECT_TRUE(is_refused(HONE_INVALID_ARGUMENT, "Name the channel axis", [&] {
    open({.preprocessing = {{.mean = {1, 2}}}}, model);
  }));
  Session session = open({.preprocessing = {{.mean = {1, 2}, .channel_axis = 2}}}, model);
  EXPECT_EQ(first_output(session, TensorView(Floats{1, 2, 3, 4}, {1, 2, 2})), Floats({0, 0, 2, 2}));
}

TEST_P(Inputs, ARowStrideIsCheckedAndItsGapsAreNotRead) {
  Session session = open({.preprocessing = {{.channels_last = true}}}, mirror({1, 1, 2, 2}));
  const Floats values = {1, 2, NAN, 3, 4, NAN};
  const auto infer = [&](size_t stride) {
    return first_output(session, TensorView(values, {1, 2, 2, 1}).with_row_stride(stride));
  };
  EXPECT_EQ(infer(12), Floats({1, 2, 3, 4}));
  EXPECT_TRUE(is_refused(HONE_INVALID_ARGUMENT, "takes 8 bytes", [&] { infer(4); }));
  EXPECT_TRUE(is_refused(HONE_INVALID_ARGUMENT, "byte_size is 24", [&] { infer(20); }));
  EXPECT_TRUE(is_refused(HONE_INVALID_ARGUMENT, "byte_size is 24", [&] { infer(SIZE_MAX); }));
  EXPECT_TRUE(is_refused(HONE_NOT_FINITE, "NaN", [&] { infer(16); }));
}

}  // namespace fitted_models
}  // namespace hone
