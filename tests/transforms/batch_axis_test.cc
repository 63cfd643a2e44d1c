// Lowering at a batch other than the file's: each sample gets what it would get alone, or the error
// names the operator.

#include <gtest/gtest.h>

#include "tests/support/fails_with.h"
#include "tests/support/model_builder.h"
#include "tests/support/numbers.h"
#include "tests/transforms/run_model.h"

namespace hone::core {
namespace {

// Of the three equal parts along axis 0.
Tensor third(const Tensor& whole, int64_t index) {
  Shape shape = whole.shape();
  shape[0] /= 3;
  const int64_t size = element_count(shape);
  return Tensor::of_floats(shape, whole.floats().subspan(index * size, size));
}

class BatchAxisTracing : public testing::Test {
 protected:
  std::string input(const Shape& declared) {
    tripled_ = declared;
    tripled_[0] = 3 * std::max<int64_t>(declared[0], 1);
    return m.input("x", declared);
  }
  std::string reshape(const std::string& x, const Integers& shape) {
    return m.add("Reshape", {x, m.integers(shape)});
  }
  std::string transpose(const std::string& x, const Integers& order) {
    return m.add("Transpose", {x}, {{"perm", order}});
  }

  void expect_samples_kept_apart(const std::string& output) {
    const Model model = m.finish({output});
    const Tensor batch = sample(tripled_);
    const Tensor together = run_model(model, {batch})[0];
    for (int64_t i = 0; i < 3; ++i) {
      EXPECT_TRUE(is_close(third(together, i), run_model(model, {third(batch, i)})[0]));
    }
  }

  // The model still runs at its file's batch.
  void expect_refusal_at(const std::string& output) {
    const Model model = m.finish({output});
    run_model(model, {third(sample(tripled_), 0)});
    EXPECT_TRUE(fails_with(ErrorKind::kUnsupported, text('"', output, "\": the samples of a batch"),
                           [&] { run_model(model, {sample(tripled_)}); }));
  }

  ModelBuilder m;

 private:
  Shape tripled_;
};

TEST_F(BatchAxisTracing, RewritesAReshapeThatFixesBatchOne) {
  const std::string x = m.conv("conv", input({1, 2, 3, 3}), {4, 2, 2, 2});
  expect_samples_kept_apart(m.dense("fc", reshape(m.batch_norm("bn", x, 4), {1, 16}), 16, 3));
}

TEST_F(BatchAxisTracing, DoesNotLetAnInferredExtentSwallowTheBatch) {
  expect_samples_kept_apart(m.add("Softmax", {reshape(input({1, 2, 3}), {1, -1})}));
}

TEST_F(BatchAxisTracing, RewritesAReshapeThatFixesALargerBatch) {
  expect_samples_kept_apart(m.dense("fc", reshape(input({2, 2, 3}), {2, 6}), 6, 3));
}

TEST_F(BatchAxisTracing, FollowsAFreeBatchThroughZeroAndMinusOne) {
  const std::string x = reshape(input({kFreeExtent, 2, 3}), {0, 3, 2});
  expect_samples_kept_apart(m.add("Softmax", {reshape(x, {-1, 6})}));
}

TEST_F(BatchAxisTracing, FollowsAPixelShuffle) {
  const std::string x =
      transpose(reshape(input({1, 4, 3, 3}), {1, 1, 2, 2, 3, 3}), {0, 1, 4, 2, 5, 3});
  expect_samples_kept_apart(reshape(x, {1, 1, 6, 6}));
}

TEST_F(BatchAxisTracing, FollowsTokensFoldedIntoRows) {
  const std::string rows = m.dense("fc", reshape(input({1, 5, 4}), {5, 4}), 4, 2);
  expect_samples_kept_apart(m.add("Softmax", {reshape(rows, {1, 10})}));
}

TEST_F(BatchAxisTracing, FollowsAttentionWithTheSequenceFirst) {
  const std::string heads = reshape(transpose(input({1, 5, 6}), {1, 0, 2}), {5, 2, 3});
  const std::string values = transpose(heads, {1, 0, 2});
  const std::string scores = m.add("MatMul", {values, transpose(heads, {1, 2, 0})});
  const std::string mixed = m.add("MatMul", {m.add("Softmax", {scores}), values});
  const std::string rows = m.dense("out", reshape(transpose(mixed, {1, 0, 2}), {5, 6}), 6, 4);
  expect_samples_kept_apart(transpose(reshape(rows, {5, 1, 4}), {1, 0, 2}));
}

TEST_F(BatchAxisTracing, RepeatsAClassTokenForEachSample) {
  const std::string x = input({1, 4, 3});
  const std::string tokens =
      m.add("Concat", {m.weight("token", {1, 1, 3}), x}, {{"axis", int64_t{1}}});
  expect_samples_kept_apart(m.add("Add", {tokens, m.weight("positions", {1, 5, 3})}));
}

TEST_F(BatchAxisTracing, RefusesASoftmaxAcrossSamples) {
  expect_refusal_at(m.add("Softmax", {input({1, 4})}, {{"axis", int64_t{0}}}));
}

TEST_F(BatchAxisTracing, RefusesASoftmaxOfAFlattenedBatch) {
  expect_refusal_at(m.add("Softmax", {reshape(input({1, 4}), {4})}));
}

TEST_F(BatchAxisTracing, RefusesAMeanAcrossSamples) {
  expect_refusal_at(m.add("ReduceMean", {input({1, 4})}));
}

TEST_F(BatchAxisTracing, RefusesAProductOfSamplesWithEachOther) {
  const std::string x = input({1, 4});
  expect_refusal_at(m.add("MatMul", {x, transpose(x, {1, 0})}));
}

TEST_F(BatchAxisTracing, RefusesABroadcastOfSamplesAgainstEachOther) {
  const std::string x = input({1, 3});
  expect_refusal_at(m.add("Add", {x, transpose(x, {1, 0})}));
}

TEST_F(BatchAxisTracing, RefusesAConstantThatHappensToBeAsLongAsTheBatch) {
  expect_refusal_at(m.add("Mul", {input({1, 4}), m.weight("table", {3, 4})}));
}

TEST_F(BatchAxisTracing, RefusesSamplesAsChannels) {
  expect_refusal_at(m.conv("conv", transpose(input({1, 2, 4, 4}), {1, 0, 2, 3}), {2, 1, 1, 1}));
}

TEST(Lower, NamesAnInputThatDoesNotFit) {
  const auto refuses = [](const std::vector<Tensor>& inputs, const char* message) {
    return fails_with(ErrorKind::kInvalidArgument, message,
                      [&] { run_model(small_classifier(), inputs); });
  };
  EXPECT_TRUE(refuses({sample({2, 3, 6, 6})},
                      "\"input\" has shape [2, 3, 6, 6], and the model takes [1, 1, 6, 6]"));
  EXPECT_TRUE(refuses({sample({6, 6})}, "\"input\" has shape [6, 6]"));
  EXPECT_TRUE(refuses({sample({0, 1, 6, 6})}, "\"input\" is empty"));
  EXPECT_TRUE(refuses({}, "takes 1 inputs, and got 0"));
}

TEST(Lower, RefusesInputsWithDifferentBatches) {
  ModelBuilder m;
  const Model model = m.finish({m.add("Add", {m.input("a", {1, 2}), m.input("b", {1, 2})})});
  EXPECT_TRUE(fails_with(ErrorKind::kInvalidArgument, "\"b\" has a batch of 3", [&] {
    run_model(model, {sample({2, 2}), sample({3, 2})});
  }));
}

}  // namespace
}  // namespace hone::core
