// Choosing what trains, adapting the model, features, and values in memory.
#include <algorithm>

#include "tests/api/session_fixture.h"
#include "tests/support/faults.h"
#include "tests/support/folded_network.h"

namespace hone {
namespace {

using Tuning = SessionFixture;
INSTANTIATE_TEST_SUITE_P(, Tuning, every_backend(), backend_name);

std::string trained_names(const Session& session) {
  std::string names;
  for (const Parameter& parameter : session.parameters()) {
    if (parameter.trains) names += (names.empty() ? "" : " ") + parameter.name;
  }
  return names;
}

TEST_P(Tuning, PresetsNameTheirWeightsAndAddUp) {
  const auto chosen = [](const Presets& presets,
                         const core::Model& model = core::small_classifier()) {
    return trained_names(open({.presets = presets}, model));
  };
  EXPECT_EQ(chosen({.head = true}), "fc.weight fc.bias");
  EXPECT_EQ(chosen({.biases = true}), "bn.bias fc.bias");
  EXPECT_EQ(chosen({.norms = true}), "bn.weight bn.bias");
  EXPECT_EQ(chosen({.head = true, .norms = true}), "bn.weight bn.bias fc.weight fc.bias");
  EXPECT_EQ(chosen({.last_layers = 2}, core::folded_network()),
            "c.weight c.bias fc.weight fc.bias");
  EXPECT_EQ(
      trained_names(open({.presets = {.head = true}, .train = {"conv.*"}, .freeze = {"*bias"}})),
      "conv.weight fc.weight");
  EXPECT_TRUE(
      is_refused(HONE_INVALID_ARGUMENT, "the model has 2", [&] { chosen({.last_layers = 3}); }));
  EXPECT_TRUE(is_refused(HONE_INVALID_ARGUMENT,
                         "normalisation matches no weight. The weights are: a.",
                         [&] { chosen({.norms = true}, core::folded_network()); }));
  EXPECT_EQ(open({.freeze = {"*"}}).blockers().at(0),
            "no parameter trains. Frozen are: conv.weight, bn.weight, bn.bias, fc.weight, fc.bias");
}

TEST_P(Tuning, HeadOnlyLeavesAllElseUntouchedAndUnsaved) {
  Session session = open({.presets = {.head = true}});
  const uint32_t rest = HONE_VALUES_FROZEN | HONE_VALUES_STATISTICS;
  const std::vector<float> before = session.values(nullptr, rest);
  train(session, Samples(4), 3);
  EXPECT_EQ(session.values(nullptr, rest), before);
  for (const auto& [name, tensor] : state_tensors(session)) {
    EXPECT_NE(name.find("fc."), std::string::npos) << name;
  }
}

// The ways in which exporters spell a head of 3 classes, on features of [1, 4, 1, 1].
std::vector<core::Model> spellings_of_a_head() {
  std::vector<core::Model> models;
  for (int spelling = 0; spelling < 5; ++spelling) {
    core::ModelBuilder m;
    std::string x = m.add("Tanh", {m.conv("stem", m.input("input", {1, 1, 6, 6}), {4, 1, 6, 6})});
    if (spelling < 4) x = m.add("Flatten", {x});
    if (spelling == 0) x = m.batch_norm("bn", m.dense("fc", x, 4, 3), 3);
    if (spelling == 1)
      x = m.add("Add", {m.add("MatMul", {x, m.weight("w", {4, 3})}), m.weight("b", {1, 3})});
    if (spelling == 2) x = m.add("MatMul", {x, m.add("Transpose", {m.weight("w", {3, 4})})});
    if (spelling == 3)
      x = m.add("MatMul", {x, m.add("Reshape", {m.weight("w", {2, 2, 3}), m.integers({4, 3})})});
    if (spelling == 4) {
      const std::string bias = m.add("Reshape", {m.weight("b", {3}), m.integers({1, 3, 1, 1})});
      x = m.add("Reshape",
                {m.add("Add", {m.conv("fc", x, {3, 4, 1, 1}), bias}), m.integers({1, 3})});
    }
    models.push_back(m.finish({x}));
    models.back().outputs[0].dimensions = {{{1}, {3}}};
  }
  return models;
}

TEST_P(Tuning, AGrownHeadKeepsItsScoresAndLearnsTheNewClass) {
  for (const core::Model& model : spellings_of_a_head()) {
    Samples samples(4);
    Session session = open({.optimizer = Adam{0.05F}}, model);
    train(session, samples, 2);
    const std::vector<float> before = first_output(session, samples.inputs().batch(0, 1));
    session.replace_head({.classes = 5, .keep_rows = true});
    EXPECT_EQ(session.outputs()[0].shape, Shape({1, 5}));
    const std::vector<float> after = first_output(session, samples.inputs().batch(0, 1));
    ASSERT_EQ(after.size(), 5);
    expect_close(std::span(after).first(3), before);

    samples.classes = {4, 1, 2, 4};
    const float first = train(session, samples);
    EXPECT_LT(train(session, samples, 20), first / 2);
  }
}

TEST_P(Tuning, ANewHeadIsSeededAndTrainsWithoutBeingNamed) {
  const auto head_from = [](uint64_t seed) {
    Session session = open({.train = {"bn.*"}});
    session.replace_head({.classes = 3, .seed = seed});
    EXPECT_EQ(trained_names(session), "bn.weight bn.bias fc.weight fc.bias");
    EXPECT_EQ(session.values("fc.bias"), std::vector<float>(3));
    return session.values("fc.weight");
  };
  EXPECT_EQ(head_from(1), head_from(1));
  EXPECT_NE(head_from(1), head_from(2));
}

TEST_P(Tuning, AHeadThatCannotChangeIsRefusedAndLeftAlone) {
  core::ModelBuilder m;
  const std::string x = m.input("input", {1, 3});
  Session session = open({}, m.finish({m.add("Add", {m.dense("fc", x, 3, 3), x})}));
  const std::vector<std::byte> before = state_bytes(session);
  EXPECT_TRUE(is_refused(HONE_UNSUPPORTED, "depends on its number of classes",
                         [&] { session.replace_head({5}); }));
  EXPECT_TRUE(
      is_refused(HONE_INVALID_ARGUMENT, "classes is 0", [&] { session.replace_head({0}); }));
  EXPECT_EQ(state_bytes(session), before);
}

TEST_P(Tuning, LoraTrainsOnlyItsFactorsANewHeadAndWhatIsNamed) {
  Session session = open({.train = {"a.bias", "c.weight"}}, core::folded_network());
  session.replace_head({2});
  EXPECT_TRUE(is_refused(HONE_INVALID_ARGUMENT, "They are: c.weight",
                         [&] { session.add_lora({.glob = "b.*"}); }));
  EXPECT_TRUE(
      is_refused(HONE_INVALID_ARGUMENT, "rank is 0", [&] { session.add_lora({.rank = 0}); }));
  session.add_lora({.rank = 2});
  EXPECT_EQ(trained_names(session), "a.bias fc.weight fc.bias c.lora_A.weight c.lora_B.weight");
  EXPECT_EQ(session.parameters().back().shape, Shape({4, 2, 1, 1}));
  EXPECT_TRUE(is_refused(HONE_INVALID_ARGUMENT, "has LoRA already",
                         [&] { session.add_lora({.rank = 3}); }));
}

TEST_P(Tuning, RestoredBatchNormLeavesTheFunctionAsItWas) {
  const Samples samples(6);
  Session session = open({}, core::folded_network());
  Session twin = open({}, core::folded_network());
  EXPECT_TRUE(session.looks_folded());
  EXPECT_FALSE(open().looks_folded());
  session.restore_batch_norm(samples.inputs());
  EXPECT_FALSE(session.looks_folded());
  EXPECT_EQ(session.values("*.norm.running_var").size(), 3 * 4);
  expect_close(first_output(session, Samples(2).inputs()), first_output(twin, Samples(2).inputs()));
  // On the batch that was measured, the batch's statistics are the running ones.
  EXPECT_NEAR(train(session, samples), train(twin, samples), 1e-4);
  EXPECT_TRUE(is_refused(HONE_INVALID_ARGUMENT, "lacks a batch norm",
                         [&] { session.restore_batch_norm(samples.inputs()); }));
}

TEST_P(Tuning, FeaturesTrainAsTheInputsDoDropoutIncluded) {
  const Samples samples(6);
  for (const int64_t layers : {1, 3}) {
    const Options options = {.optimizer = Sgd{0.01F}, .presets = {.last_layers = layers}};
    Session session = open(options, core::folded_network());
    Session twin = open(options, core::folded_network());
    Outputs features;
    session.extract_features(samples.inputs(), features);
    ASSERT_EQ(features.size(), 1);
    for (const int64_t first : {0, 4, 1}) {
      const TensorView labels = samples.labels().batch(first, 4);
      EXPECT_NEAR(session.train_step(features[0].batch(first, 4), labels),
                  twin.train_step(samples.inputs().batch(first, 4), labels), 1e-5);
    }
    expect_close(session.values(), twin.values());
    expect_close(first_output(session, features.views()), first_output(twin, samples.inputs()));
  }
}

TEST_P(Tuning, FeaturesAreRefusedWithNoFrozenPrefixOrNoLeadingBatch) {
  Outputs features;
  EXPECT_TRUE(is_refused(HONE_UNSUPPORTED, "no frozen layer",
                         [&] { open().extract_features(Samples(2).inputs(), features); }));
  core::ModelBuilder m;
  std::string x = m.add("MatMul", {m.input("x", {core::kFreeExtent, 2, 3}), m.weight("a", {3, 3})});
  x = m.add("Transpose", {x}, {{"perm", core::Integers{1, 0, 2}}});
  Session session = open({.train = {"b"}}, m.finish({m.add("MatMul", {x, m.weight("b", {3, 3})})}));
  EXPECT_TRUE(is_refused(HONE_UNSUPPORTED, "first axis", [&] {
    session.extract_features(Samples(Shape{2, 2, 3}).inputs(), features);
  }));
}

TEST_P(Tuning, ForwardDropsWhatTheNextStepDrops) {
  const Samples samples(3);
  const std::vector<float> zeros(9);
  Session session = open({.loss = Loss::kMse}, core::folded_network());
  for (int step = 0; step < 2; ++step) {
    Outputs outputs;
    session.forward(samples.inputs(), outputs);
    float loss = 0;
    for (const float y : outputs[0].values()) loss += y * y / 9;
    EXPECT_NEAR(session.train_step(samples.inputs(), TensorView(zeros, {3, 3})), loss, 1e-5);
  }
}

TEST_P(Tuning, ValuesThatAreSetAreWhatWarmCallsUse) {
  const Samples samples(4);
  Session source = open({.optimizer = Sgd{0.1F}});
  Session session = open({.optimizer = Sgd{0.1F}});
  train(source, samples, 3);
  train(session, samples);
  first_output(session, samples.inputs());
  session.set_values(source.values());
  expect_close(first_output(session, samples.inputs()), first_output(source, samples.inputs()));
  EXPECT_EQ(train(session, samples), train(source, samples));

  session.set_values(std::vector<float>(108), "fc.weight");
  session.set_values(std::vector<float>{1, 2, 3}, "fc.bias");
  EXPECT_EQ(first_output(session, samples.inputs().batch(0, 1)), std::vector<float>({1, 2, 3}));
}

TEST_P(Tuning, BadValuesAreRefusedWhole) {
  Session session = open();
  const std::vector<float> before = session.values();
  std::vector<float> values(before.size());
  values.back() = NAN;
  EXPECT_TRUE(is_refused(HONE_NOT_FINITE, "fc.bias", [&] { session.set_values(values); }));
  EXPECT_TRUE(is_refused(HONE_INVALID_ARGUMENT, "has to hold 3",
                         [&] { session.set_values(values, "fc.bias"); }));
  EXPECT_TRUE(is_refused(HONE_INVALID_ARGUMENT, "\"fc\" matches no",
                         [&] { session.set_values(values, "fc"); }));
  EXPECT_TRUE(is_refused(HONE_INVALID_ARGUMENT, "-1",
                         [&] { session.set_values(std::vector<float>(4, -1), "bn.running_var"); }));
  EXPECT_TRUE(
      is_refused(HONE_INVALID_ARGUMENT, "keep_gradients", [&] { values = session.gradients(); }));
  EXPECT_EQ(session.values(), before);
}

TEST_P(Tuning, GradientsAreWhatPlainSgdSubtracts) {
  Session session = open({.optimizer = Sgd{1}, .keep_gradients = true});
  for (int step = 0; step < 2; ++step) {
    std::vector<float> change = session.values(nullptr, HONE_VALUES_TRAINED);
    train(session, Samples(3));
    std::ranges::transform(change, session.values(nullptr, HONE_VALUES_TRAINED), change.begin(),
                           std::minus());
    expect_close(session.gradients(), change);
  }
}

TEST_P(Tuning, TheCallersFunctionFillsParametersOrChangesNone) {
  Session session = open();
  session.reinitialize(
      [](std::string_view, const Shape& shape, std::span<float> values) {
        std::ranges::fill(values, static_cast<float>(shape.size()));
      },
      0, "fc.*");
  EXPECT_EQ(session.values("fc.weight"), std::vector<float>(108, 2));
  EXPECT_EQ(session.values("fc.bias"), std::vector<float>(3, 1));

  const std::vector<float> before = session.values();
  const auto give_up = [](std::string_view name, const Shape&, std::span<float>) {
    if (name == "fc.bias") throw Error(HONE_IO_ERROR, "the app's own");
  };
  EXPECT_TRUE(
      is_refused(HONE_IO_ERROR, "the app's own", [&] { session.reinitialize(give_up, 0); }));
  EXPECT_EQ(session.values(), before);
}

TEST_P(Tuning, AWarmStepAllocatesNothingWithEveryControlOn) {
  const Samples samples(4);
  Session session = open({.schedule = {Schedule::kCosine, 2, 9},
                          .groups = {{"fc.*", 2}},
                          .clip_norm = 1,
                          .steps_per_update = 2,
                          .loss_terms = {{.label_smoothing = 0.1F}}},
                         core::folded_network());
  session.add_lora();
  train(session, samples);
  EXPECT_EQ(count_allocations([&] { train(session, samples, 4); }), 0);
  EXPECT_EQ(session.progress().updates, 2);
  EXPECT_EQ(session.progress().pending_steps, 1);
}

}  // namespace
}  // namespace hone
