// What checkpoints and snapshots carry beyond the weights.
#include <algorithm>
#include <functional>

#include "tests/api/session_fixture.h"
#include "tests/support/folded_network.h"

namespace hone {
namespace {

using Resuming = SessionFixture;
INSTANTIATE_TEST_SUITE_P(, Resuming, every_backend(), backend_name);

void adapt_in_every_way(Session& session) {
  session.replace_head({.classes = 4, .keep_rows = true});
  session.restore_batch_norm(Samples(5).inputs());
  session.add_lora({.rank = 2, .alpha = 0.3F});
}

// Adam's first update of a weight moves it by the learning rate, however many the others have had.
void expect_first_update_of_the_head(Session& session, int steps = 1) {
  const float before = session.values("fc.bias")[0];
  train(session, Samples(4), steps);
  EXPECT_NEAR(std::abs(session.values("fc.bias")[0] - before), 0.01, 1e-5);
}

TEST_P(Resuming, CountsAdamsStepsAfreshForWeightsThatAreReinitialized) {
  const Options options = {.optimizer = Adam{0.01F}, .steps_per_update = 2};
  Session session = open(options);
  train(session, Samples(4), 6);
  const Snapshot earlier = session.snapshot();
  const float loss = train(session, Samples(4), 5);
  session.roll_back(earlier);

  session.reinitialize(Initializer::kXavier, 1, "fc.*");
  Session resumed = open(options);
  resumed.load_checkpoint(session.checkpoint_bytes());
  for (Session* each : {&session, &resumed}) expect_first_update_of_the_head(*each, 2);
  EXPECT_EQ(resumed.checkpoint_bytes(), session.checkpoint_bytes());

  session.roll_back(earlier);
  EXPECT_EQ(train(session, Samples(4), 5), loss);
}

TEST_P(Resuming, CountsAdamsStepsAfreshForWeightsThatWereFrozen) {
  Session first = open({.optimizer = Adam{0.01F}, .freeze = {"fc.*"}});
  train(first, Samples(4), 3);
  Session second = open({.optimizer = Adam{0.01F}});
  second.load_checkpoint(first.checkpoint_bytes());
  expect_first_update_of_the_head(second);
}

TEST_P(Resuming, CountsAdamsStepsAfreshForWeightsThatTrainedBeforeTheyWereFrozen) {
  Session first = open({.optimizer = Adam{0.01F}});
  train(first, Samples(4), 2);
  Session frozen = open({.optimizer = Adam{0.01F}, .freeze = {"fc.*"}});
  frozen.load_checkpoint(first.checkpoint_bytes());
  train(frozen, Samples(4), 3);
  first.load_checkpoint(frozen.checkpoint_bytes());
  expect_first_update_of_the_head(first);
}

// The outputs "a" and "b" share no weight.
core::Model two_tasks() {
  core::ModelBuilder builder;
  const std::string x = builder.add("Flatten", {builder.input("x", {1, 1, 6, 6})});
  return builder.finish({builder.dense("a", x, 36, 3), builder.dense("b", x, 36, 3)});
}

// A step for each letter, with labels for that output alone.
void train_tasks(Session& session, std::string_view tasks) {
  const Samples samples(4);
  for (const char task : tasks)
    session.train_step(samples.inputs(), samples.labels().named(task == 'a' ? "a" : "b"));
}

// Trains on `before` and `after`. A second session takes over between them, and has to end alike.
Session train_tasks_and_resume(const std::function<Session()>& open, std::string_view before,
                               std::string_view after) {
  Session session = open();
  train_tasks(session, before);
  Session resumed = open();
  resumed.load_checkpoint(session.checkpoint_bytes());
  for (Session* each : {&session, &resumed}) train_tasks(*each, after);
  EXPECT_EQ(resumed.checkpoint_bytes(), session.checkpoint_bytes());
  return session;
}

TEST_P(Resuming, CountsOnlyTheStepsInWhichAWeightsOutputHasLabels) {
  const Options options = {.optimizer = Adam{0.01F}};
  const Session session =
      train_tasks_and_resume([&] { return open(options, two_tasks()); }, "aaabab", "bbaab");

  for (const auto& [tasks, weights] : {std::pair{"aaaaaa", "a.*"}, {"bbbbb", "b.*"}}) {
    Session alone = open(options, two_tasks());
    train_tasks(alone, tasks);
    expect_close(session.values(weights), alone.values(weights));
  }
}

TEST_P(Resuming, AccumulatesTheGradientsOfOutputsThatTakeTurns) {
  const Options options = {.optimizer = Sgd{0.1F}, .steps_per_update = 2};
  const Session session =
      train_tasks_and_resume([&] { return open(options, two_tasks()); }, "abb", "aab");

  Session halved = open({.optimizer = Sgd{0.05F}}, two_tasks());
  train_tasks(halved, "ababab");
  expect_close(session.values(), halved.values());
}

TEST_P(Resuming, LeavesAnOutputAloneWhoseStepsWereRefusedOrRolledBack) {
  Session session =
      open({.optimizer = Sgd{.learning_rate = 0.1F, .weight_decay = 0.1F}, .steps_per_update = 2},
           two_tasks());
  const std::vector<float> untrained = session.values("b.*");
  const std::vector<int64_t> no_class = {7};
  EXPECT_TRUE(is_refused(HONE_INVALID_ARGUMENT, "label", [&] {
    session.train_step(Samples(1).inputs(), TensorView(no_class).named("b"));
  }));
  train_tasks(session, "aa");
  const Snapshot earlier = session.snapshot();
  train_tasks(session, "ba");
  session.roll_back(earlier);
  train_tasks(session, "aa");
  EXPECT_EQ(session.values("b.*"), untrained);
}

TEST_P(Resuming, GivesTheSameBitsInMidAccumulationWithAdaptationsScheduleAndDropout) {
  const Samples samples(5);
  Options options = {.schedule = {Schedule::kCosine, 1, 4}, .steps_per_update = 3, .seed = 9};
  Session session = open(options, core::folded_network());
  adapt_in_every_way(session);
  session.set_learning_rate(0.03F);
  session.set_note("place", "a \"b\"\nc");
  train(session, samples, 5);

  options.seed = 0;
  Session resumed = open(options, core::folded_network());
  resumed.load_checkpoint(session.checkpoint_bytes());
  EXPECT_EQ(resumed.note("place"), "a \"b\"\nc");
  EXPECT_EQ(resumed.note("other"), std::nullopt);
  EXPECT_EQ(train(resumed, samples, 5), train(session, samples, 5));
  EXPECT_EQ(resumed.checkpoint_bytes(), state_bytes(session));
}

TEST_P(Resuming, HeadOnlyKeepsTheTunedBackbone) {
  Session all = open();
  train(all, Samples(3), 2);
  Session head_only = open({.presets = {.head = true}});
  head_only.load_checkpoint(all.checkpoint_bytes());
  train(head_only, Samples(3));
  Session last = open();
  last.load_checkpoint(head_only.checkpoint_bytes());
  EXPECT_EQ(last.values("[cb]*"), all.values("[cb]*"));
  EXPECT_EQ(last.values("fc.*"), head_only.values("fc.*"));
}

TEST_P(Resuming, NeedsNoOptionForAConstantThatWasTrainedByName) {
  core::ModelBuilder m;
  const std::string x = m.dense("fc", m.add("Flatten", {m.input("input", {1, 1, 6, 6})}), 36, 3);
  const core::Model model = m.finish({m.add("Mul", {x, m.weight("gain", {})})});
  Session session = open({.optimizer = Sgd{0.1F}, .train = {"gain"}}, model);
  train(session, Samples(3));
  Session plain = open({}, model);
  plain.load_checkpoint(session.checkpoint_bytes());
  EXPECT_EQ(plain.values("gain"), session.values("gain"));
}

TEST_P(Resuming, AdaptationsHoldWhereTheModelIsCutShort) {
  Session session = open({}, core::folded_network());
  adapt_in_every_way(session);
  train(session, Samples(3));
  Session cut = open({.outputs = {"b"}}, core::folded_network());
  cut.load_checkpoint(session.checkpoint_bytes());
  EXPECT_EQ(cut.values(), session.values());
  EXPECT_EQ(first_output(cut, Samples(1).inputs()).size(), 144);
}

TEST_P(Resuming, ByNameCarriesWhatFitsAnUpdatedModelAndSaysWhich) {
  Session old = open({.train = {"conv.*"}});
  old.replace_head({5});
  train(old, Samples(3));
  core::Model model = core::small_classifier();
  model.constants["conv.weight"] = core::Tensor::of_floats({4, 1, 1, 1}, std::vector<float>(4, 1));
  model.operators[0].attributes.clear();
  Session updated = open({}, model);
  const std::vector<std::byte> file = old.checkpoint_bytes();
  EXPECT_TRUE(is_refused(HONE_BAD_FILE, "by name", [&] { updated.load_checkpoint(file); }));

  const LoadReport report = updated.load_by_name(file);
  EXPECT_EQ(report.carried, std::vector<std::string>({"fc.bias", "fc.weight"}));
  EXPECT_EQ(report.skipped, std::vector<std::string>({"conv.weight"}));
  EXPECT_EQ(updated.values("fc.*"), old.values("fc.*"));
  EXPECT_EQ(updated.values("conv.weight"), std::vector<float>(4, 1));
  EXPECT_EQ(updated.step_count(), 0);
  EXPECT_EQ(first_output(updated, Samples(1).inputs()).size(), 5);

  Session norms = open({.presets = {.norms = true}});
  EXPECT_TRUE(is_refused(HONE_INVALID_ARGUMENT, "none of the checkpoint's 4", [&] {
    open({}, core::folded_network()).load_by_name(norms.checkpoint_bytes());
  }));
}

TEST_P(Resuming, RefusesMetadataThatMakesNoSense) {
  Session session = open();
  const std::vector<std::byte> good = session.checkpoint_bytes();
  for (const auto& [key, value] : {std::pair{"updates", "-1"},
                                   {"seed", ""},
                                   {"learning_rate", "nan"},
                                   {"head/fc.weight", "4"},
                                   {"lora/fc.weight", "2"}}) {
    core::Checkpoint edited = core::parse_checkpoint(good);
    edited.metadata[key] = value;
    EXPECT_TRUE(is_refused(HONE_BAD_FILE, "checkpoint", [&] {
      session.load_checkpoint(core::serialize_checkpoint(edited));
    })) << key;
  }
  EXPECT_THROW(session.set_note("key", "\xff"), Error);
  EXPECT_EQ(session.checkpoint_bytes(), good);
}

TEST_P(Resuming, ASnapshotUndoesTrainingAgainAndAgain) {
  const Samples samples(4);
  Session session = open();
  train(session, samples, 2);
  const Snapshot best = session.snapshot();
  const std::vector<std::byte> expected = state_bytes(session);
  for (int run = 0; run < 2; ++run) {
    train(session, samples, 3);
    session.roll_back(best);
    EXPECT_EQ(state_bytes(session), expected);
  }
  EXPECT_TRUE(
      is_refused(HONE_INVALID_ARGUMENT, "another session", [&] { open().roll_back(best); }));
}

TEST_P(Resuming, ASnapshotUndoesAdaptationsAndChangesToFrozenWeights) {
  const Samples samples(4);
  Session session = open({.train = {"b.*"}}, core::folded_network());
  Session twin = open({.train = {"b.*"}}, core::folded_network());
  const Snapshot start = session.snapshot();
  session.reinitialize(Initializer::kKaiming, 1, "a.*");
  adapt_in_every_way(session);
  train(session, samples, 2);
  session.roll_back(start);
  EXPECT_EQ(session.values(), twin.values());
  EXPECT_EQ(train(session, samples, 2), train(twin, samples, 2));
}

// Both files stay as they are for good, so that every later hone is seen to read version 1.
TEST_P(Resuming, FromAFileOfVersion1) {
  const std::filesystem::path data = HONE_SOURCE_DIR "/tests/api/data";
  Session session =
      Session::open(data / "version_1.onnx", {.steps_per_update = 2, .backend = GetParam()});
  session.load_checkpoint(data / "version_1.safetensors");
  EXPECT_EQ(session.step_count(), 3);
  EXPECT_EQ(session.progress().pending_steps, 1);
  EXPECT_EQ(session.learning_rate(), 0.05F);
  EXPECT_EQ(session.note("place"), "7");
  const Samples samples(3);
  expect_close(first_output(session, samples.inputs().batch(0, 1)),
               std::vector<float>{0.266320F, -0.019437F, -1.866688F, -1.717087F});
  train(session, samples);
  expect_close(session.values("fc.bias"),
               std::vector<float>{-0.013857F, 0.516961F, 0.198022F, -0.093078F});
}

}  // namespace
}  // namespace hone
