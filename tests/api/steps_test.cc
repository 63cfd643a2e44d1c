// Training, evaluation and inference.
#include <array>
#include <limits>
#include <thread>

#include "tests/api/session_fixture.h"

namespace hone {
namespace {

using Steps = SessionFixture;
INSTANTIATE_TEST_SUITE_P(, Steps, every_backend(), backend_name);

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

// "y" = 2 * "x"[0] - "x"[1] + 1
core::Model line_model() {
  core::ModelBuilder model;
  const std::vector<std::string> operands = {
      model.input("x", {1, 2}),
      model.constant("w", core::Tensor::of_floats({2, 1}, std::vector<float>{2, -1})),
      model.constant("b", core::Tensor::of_floats({1}, std::vector<float>{1}))};
  return model.finish({model.add("Gemm", operands, {}, "y")});
}

TEST_P(Steps, TakeTheStepThatIsWorkedOutByHand) {
  Session session =
      open({.optimizer = Sgd{.learning_rate = 0.125F}, .loss = Loss::kMse}, line_model());
  const std::vector<float> x = {1, 2, 3, 0};  // y is 1 and 7, so its gradient is 1 and 2
  const std::vector<float> targets = {0, 5};
  EXPECT_EQ(session.train_step(TensorView(x, {2, 2}), TensorView(targets)), 2.5F);
  EXPECT_EQ(state_tensors(session).at("w").to_floats(), std::vector<float>({1.125F, -1.25F}));
  EXPECT_EQ(first_output(session, TensorView(x, {2, 2})), std::vector<float>({-0.75F, 4}));
  EXPECT_EQ(session.step_count(), 1);

  const Metrics metrics = session.evaluate(TensorView(x, {2, 2}), TensorView(targets));
  EXPECT_EQ(metrics.loss, (0.75F * 0.75F + 1) / 2);
  EXPECT_TRUE(std::isnan(metrics.accuracy));
}

TEST_P(Steps, LearnWithEachOptimizer) {
  const Samples samples(12);
  for (const Optimizer& optimizer :
       {Optimizer(Sgd{0.02F, 0.9F}), Optimizer(Adam{0.02F}), Optimizer(AdamW{0.02F})}) {
    Session session = open({.optimizer = optimizer});
    const Metrics before = session.evaluate(samples.inputs(), samples.labels());
    train(session, samples, 40);
    const Metrics after = session.evaluate(samples.inputs(), samples.labels());
    EXPECT_LT(before.accuracy, 0.7F);
    EXPECT_EQ(after.accuracy, 1);
    EXPECT_LT(after.loss, before.loss / 4);
  }
}

TEST_P(Steps, AreNotDisturbedByCallsThatOnlyLook) {
  const Samples samples(4);
  Session plain = open();
  Session watched = open();
  for (int step = 0; step < 2; ++step) {
    watched.infer(samples.inputs());
    watched.evaluate(samples.inputs(), samples.labels());
    watched.estimate_memory(samples.inputs(), samples.labels());
    EXPECT_EQ(train(watched, samples), train(plain, samples));
  }
  EXPECT_EQ(state_bytes(watched), state_bytes(plain));
  expect_close(first_output(watched, samples.inputs()), first_output(plain, samples.inputs()));
}

TEST_P(Steps, TakeAnyBatchSizeThoughTheFileFixesOne) {
  const Samples all(19);
  Session session = open();
  for (const int64_t count : {1, 19, 2, 3, 4, 5, 16, 17, 1, 19}) {
    train(session, Samples(count));
    const std::vector<float> scores = first_output(session, all.inputs().batch(0, count));
    ASSERT_EQ(scores.size(), 3 * count);
    expect_close(std::span(scores).last(3),
                 first_output(session, all.inputs().batch(count - 1, 1)));
  }
}

TEST_P(Steps, ConvertInputsAndLabelsOfAnyType) {
  std::vector<uint8_t> bytes(72);
  for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = i * 7 % 256;
  const std::vector<double> doubles(bytes.begin(), bytes.end());
  const std::vector<float> floats(bytes.begin(), bytes.end());
  const auto loss = [](const auto& pixels, const auto& classes) {
    return open().train_step(TensorView(pixels, {2, 1, 6, 6}), TensorView(classes));
  };
  const float expected = loss(floats, std::array<int64_t, 2>{2, 0});
  EXPECT_EQ(loss(bytes, std::array<uint8_t, 2>{2, 0}), expected);
  EXPECT_EQ(loss(doubles, std::array<int32_t, 2>{2, 0}), expected);
}

TEST_P(Steps, MatchInputsAndLabelsByNameInAnyOrder) {
  core::ModelBuilder model;
  const std::string a = model.input("a", {1, 2});
  const std::string difference = model.add("Sub", {a, model.input("b", {1, 2})}, {}, "difference");
  Session session = open({}, model.finish({difference, model.dense("fc", difference, 2, 4)}));
  const std::vector<float> values = {5, 7, 1, 2};
  const TensorView first = TensorView(values, {2, 2}).batch(0, 1);
  const TensorView second = TensorView(values, {2, 2}).batch(1, 1);
  EXPECT_EQ(first_output(session, {first, second}), std::vector<float>({4, 5}));
  EXPECT_EQ(first_output(session, {first.named("b"), second.named("a")}),
            std::vector<float>({-4, -5}));
  EXPECT_TRUE(is_refused(HONE_INVALID_ARGUMENT, "\"a\" is given twice", [&] {
    session.infer({first, second.named("a")});
  }));

  const std::array<int, 1> label = {3};
  EXPECT_EQ(session.label_info({first, second}, "fc").classes, 4);
  EXPECT_GT(session.train_step({first, second}, TensorView(label).named("fc")), 0);
}

TEST_P(Steps, RefuseBadInputByItsCauseAndChangeNothing) {
  const Samples good(4);
  Session session = open();
  Session twin = open();
  train(session, good);
  const auto refuses = [&](hone_status status, const char* cause, Tensors inputs, Tensors labels) {
    EXPECT_TRUE(is_refused(status, cause, [&] { session.train_step(inputs, labels); })) << cause;
    EXPECT_TRUE(is_refused(status, cause, [&] { session.evaluate(inputs, labels); })) << cause;
  };

  Samples bad = good;
  for (const int64_t label : {3, -1}) {
    bad.classes[2] = label;
    refuses(HONE_INVALID_ARGUMENT, "label 2 is", good.inputs(), bad.labels());
  }
  bad.pixels[143] = kNan;
  refuses(HONE_NOT_FINITE, "\"input\" holds a NaN at element 143", bad.inputs(), good.labels());
  bad.pixels[0] = -std::numeric_limits<float>::infinity();
  refuses(HONE_NOT_FINITE, "an infinity at element 0", bad.inputs(), good.labels());
  EXPECT_TRUE(is_refused(HONE_NOT_FINITE, "infinity", [&] { session.infer(bad.inputs()); }));

  const auto invalid = [&](const char* cause, Tensors inputs, Tensors labels) {
    refuses(HONE_INVALID_ARGUMENT, cause, inputs, labels);
  };
  invalid("[4, 1, 4, 9]", TensorView(good.pixels, {4, 1, 4, 9}), good.labels());
  invalid("byte_size is 576", TensorView(good.pixels, {5, 1, 6, 6}), good.labels());
  invalid("is empty", TensorView(HONE_FLOAT32, {0, 1, 6, 6}), good.labels());
  invalid("its inputs are \"input\"", good.inputs().named("image"), good.labels());
  invalid("has 0 inputs", {}, good.labels());
  invalid("labels have shape [3]", good.inputs(), good.labels().batch(0, 3));
  invalid("has no labels", good.inputs(), {});
  invalid("loss has to be named", good.inputs(), TensorView(std::vector<float>(4)));

  train(session, good);
  train(twin, good, 2);
  EXPECT_EQ(state_bytes(session), state_bytes(twin));
}

TEST_P(Steps, TakeGreyImagesWhereverTheirChannelIsAndOneHotIntegers) {
  const Samples samples(2);
  const float clean = open().train_step(samples.inputs(), samples.labels());
  for (const Shape& shape : {Shape{2, 6, 6}, Shape{2, 6, 6, 1}}) {
    EXPECT_EQ(open().train_step(TensorView(samples.pixels, shape), samples.labels()), clean);
  }
  const std::vector<uint8_t> one_hot = {1, 0, 0, 0, 1, 0};
  EXPECT_NEAR(open().train_step(samples.inputs(), TensorView(one_hot, {2, 3})), clean, 1e-5);

  core::ModelBuilder builder;
  Session colour =
      open({}, builder.finish({builder.add("Relu", {builder.input("x", {1, 2, 6, 6})})}));
  EXPECT_TRUE(is_refused(HONE_INVALID_ARGUMENT, "channels_last", [&] {
    colour.infer(TensorView(samples.pixels, {1, 6, 6, 2}));
  }));
}

TEST_P(Steps, RefuseAnIntegerThatTheModelMakesTooLargeToBeExact) {
  core::ModelBuilder builder;
  const std::string ids = builder.input("ids", {1, 2}, core::DataType::kInt64);
  const std::string product = builder.add("Mul", {ids, builder.integers({100003})}, {}, "hash");
  Session hashing =
      open({}, builder.finish({builder.add("Mod", {product, builder.integers({97})})}));
  const std::vector<int64_t> small = {1, 167, 0, 2};
  EXPECT_EQ(first_output(hashing, TensorView(small, {2, 2})), (std::vector<float>{93, 11, 0, 89}));
  const std::vector<int64_t> large = {1, 2, 3, -169};
  EXPECT_TRUE(is_refused(HONE_INVALID_ARGUMENT, "needs the integers of \"hash\"", [&] {
    hashing.infer(TensorView(large, {2, 2}));
  }));
}

TEST_P(Steps, LetLargeIntegersPassOnlyWhereTheirDigitsDoNotCount) {
  using Builder = core::ModelBuilder;
  const std::vector<int64_t> ids = {0, 1};
  const auto result_of = [&](const std::function<std::string(Builder&, std::string)>& compute) {
    Builder m;
    const std::string y = compute(m, m.input("ids", {1, 2}, core::DataType::kInt64));
    Session session = open({}, m.finish({m.add("Cast", {y}, {{"to", int64_t{1}}})}));
    return first_output(session, TensorView(ids, {1, 2}));
  };
  const auto mask = [](Builder& m, const std::string& x) {
    return m.add("Unsqueeze", {m.add("Mul", {x, m.integers({-1000000000})}), m.integers({1})});
  };
  const auto least_other_than_0 = [](Builder& m, const std::string& x) {
    const std::string is_positive = m.add("Greater", {x, m.integers({0})});
    const std::string filled = m.add("Where", {is_positive, x, m.integers({INT32_MAX})});
    return m.add("Add", {m.add("ReduceMin", {filled}, {{"axes", core::Integers{1}}}), x});
  };
  const auto table = [](Builder& m, const std::string& x) {
    const std::string entries = m.add("Reshape", {m.integers({5, 123456789}), m.integers({2})});
    return m.add("Mod", {m.add("Gather", {entries, x}), m.integers({7})});
  };
  const auto difference = [](Builder& m, const std::string& x) {
    return m.add("Sub", {m.integers({16777217}), x});
  };
  EXPECT_EQ(result_of(mask), (std::vector<float>{0, -1e9}));
  EXPECT_EQ(result_of(least_other_than_0), (std::vector<float>{1, 2}));
  EXPECT_TRUE(is_refused(HONE_INVALID_ARGUMENT, "2^24", [&] { result_of(table); }));
  EXPECT_TRUE(is_refused(HONE_INVALID_ARGUMENT, "2^24", [&] { result_of(difference); }));
}

TEST_P(Steps, NeverTakeAWeightForTheOptimizersState) {
  core::ModelBuilder builder;
  const core::Model model =
      builder.finish({builder.dense("hone/exp_avg/fc", builder.input("x", {1, 2}), 2, 2)});
  EXPECT_TRUE(is_refused(HONE_UNSUPPORTED, "hone/exp_avg/fc", [&] { open({}, model); }));
}

TEST_P(Steps, FindANanThatNoGradientWouldShow) {
  Samples samples(2);
  samples.pixels[40] = kNan;
  Session session = open({.train = {"fc.*"}});
  EXPECT_TRUE(is_refused(HONE_NOT_FINITE, "at element 40", [&] { train(session, samples); }));
}

TEST_P(Steps, CommitNothingWhenTheLossOrAGradientOverflows) {
  Session session = open({.loss = Loss::kMse}, line_model());
  const std::vector<float> target = {0};
  const auto step = [&](const std::vector<float>& x) {
    session.train_step(TensorView(x, {1, 2}), TensorView(target));
  };
  EXPECT_TRUE(is_refused(HONE_NOT_FINITE, "the loss is not", [&] { step({1e30F, 0}); }));
  EXPECT_TRUE(is_refused(HONE_NOT_FINITE, "a gradient", [&] { step({0x1p126F, 0x1p127F}); }));
  EXPECT_EQ(session.step_count(), 0);
  EXPECT_EQ(state_tensors(session).at("w").to_floats(), std::vector<float>({2, -1}));
}

TEST_P(Steps, FollowANewLearningRateAtOnce) {
  const Samples samples(4);
  Session session = open({.optimizer = Sgd{0}, .batch_norm = {.frozen = true}});
  Session twin = open({.optimizer = Sgd{0.5F}, .batch_norm = {.frozen = true}});
  train(session, samples);
  session.set_learning_rate(0.5F);
  EXPECT_EQ(train(session, samples, 2), train(twin, samples, 2));

  EXPECT_TRUE(is_refused(HONE_INVALID_ARGUMENT, "rate", [&] { session.set_learning_rate(kNan); }));
  EXPECT_EQ(session.learning_rate(), 0.5F);
}

TEST_P(Steps, TakeTurnsWithAReleaseFromAnotherThread) {
  const Samples samples(4);
  Session session = open();
  Session twin = open();
  std::thread low_memory_warnings([&] {
    for (int i = 0; i < 200; ++i) session.release_memory();
  });
  const float loss = train(session, samples, 10);
  low_memory_warnings.join();
  EXPECT_EQ(loss, train(twin, samples, 10));
}

TEST_P(Steps, AreProfiledLaunchByLaunchWithoutBeingTaken) {
  const Samples samples(4);
  Session session = open();
  train(session, samples);
  const std::vector<std::byte> before = state_bytes(session);
  const Profile profile = session.profile(samples.inputs(), samples.labels(), 3);
  EXPECT_EQ(state_bytes(session), before);

  double conv_flops = 0;
  for (const Profile::Launch& launch : profile.launches) {
    EXPECT_FALSE(launch.kernel.empty());
    EXPECT_EQ(launch.floor_seconds, std::max(launch.flops / profile.peak_flops_per_second,
                                             launch.bytes / profile.peak_bytes_per_second));
    if (launch.layer == "Conv \"conv\"") conv_flops += launch.flops;
  }
  EXPECT_GE(conv_flops, 2 * (2 * 4 * 4 * 36 * 9));  // forward, and the filter's gradient
}

}  // namespace
}  // namespace hone
