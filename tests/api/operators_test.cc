// Operators that need the session's help: random keys, and inputs that index or decide a shape.
#include "tests/api/session_fixture.h"

namespace hone {
namespace {

using OperatorSteps = SessionFixture;
INSTANTIATE_TEST_SUITE_P(, OperatorSteps, every_backend(), backend_name);

// The mean of 1000 ones, of which a quarter are dropped.
core::Model dropout_model() {
  core::ModelBuilder m;
  const std::string kept = m.add("Dropout", {m.input("x", {1, 1000}), m.scalar(0.25F)});
  return m.finish({m.add("MatMul", {kept, m.floats({1000, 1}, std::vector(1000, 1e-3F))})});
}

TEST_P(OperatorSteps, DropOnlyInTrainingAndAfreshForEachStepAndSeed) {
  const std::vector<float> ones(1000, 1);
  const std::vector<float> zero = {0};
  const auto opened = [&](uint64_t seed) {
    return open({.optimizer = Sgd{.learning_rate = 1e-20F}, .loss = Loss::kMse, .seed = seed},
                dropout_model());
  };
  const auto step = [&](Session& session) {
    return session.train_step(TensorView(ones, {1, 1000}), TensorView(zero));
  };
  Session session = opened(1);
  expect_close(first_output(session, TensorView(ones, {1, 1000})), std::vector{1.0F});
  const float first = step(session);
  session.save_checkpoint(folder / "after_one");
  const float second = step(session);
  EXPECT_NE(first, second);
  EXPECT_NEAR(first, 1, 0.15);

  Session other = opened(2);
  EXPECT_NE(step(other), first);
  other.load_checkpoint(folder / "after_one");
  EXPECT_EQ(step(other), second);
}

TEST_P(OperatorSteps, RefuseATokenBeyondTheEmbeddingTable) {
  core::ModelBuilder m;
  const std::string tokens = m.input("tokens", {1, 2}, core::DataType::kInt64);
  Session session =
      open({.loss = Loss::kMse},
           m.finish({m.add("Gather", {m.weight("table", {5, 1}), tokens}, {}, "embed")}));
  const std::vector<float> targets = {0, 0};
  const auto step = [&](int64_t token) {
    const std::vector<int64_t> pair = {4, token};
    session.train_step(TensorView(pair, {1, 2}), TensorView(targets, {1, 2}));
  };
  step(0);
  const std::vector<std::byte> before = state_bytes(session);
  EXPECT_TRUE(is_refused(HONE_INVALID_ARGUMENT, "Gather \"embed\": index 5 is out of range",
                         [&] { step(5); }));
  EXPECT_TRUE(is_refused(HONE_UNSUPPORTED, "integers have to be smaller", [&] { step(20000001); }));
  EXPECT_EQ(state_bytes(session), before);
  step(-5);
  EXPECT_NE(state_bytes(session), before);
}

TEST_P(OperatorSteps, FollowEachValueOfAnInputThatDecidesAShape) {
  core::ModelBuilder m;
  const std::string x = m.input("x", {1, 4});
  const std::string end = m.input("end", {1}, core::DataType::kInt64);
  Session session =
      open({}, m.finish({m.add("Slice", {x, m.integers({0}), end, m.integers({1})})}));
  const std::vector<float> values = {1, 2, 3, 4};
  for (const int64_t length : {3, 1, 3}) {
    const std::vector<int64_t> given = {length};
    const std::vector<TensorView> inputs = {TensorView(values, {1, 4}), TensorView(given)};
    EXPECT_EQ(first_output(session, inputs), std::vector(values.begin(), values.begin() + length));
  }
}

}  // namespace
}  // namespace hone
