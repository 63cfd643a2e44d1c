#include "transforms/attach_loss.h"

#include <gtest/gtest.h>

#include <cmath>

#include "tests/support/fails_with.h"
#include "tests/support/numbers.h"
#include "tests/transforms/run_model.h"
#include "transforms/remove_dead_nodes.h"

namespace hone::core {
namespace {

using enum ErrorKind;
using enum LossKind;
using Tail = std::vector<Primitive>;

constexpr Unary kSigmoid = {UnaryFunction::kSigmoid};

struct Outcome {
  float loss;
  Tensor gradient;  // of `x`
};

// Attaches a loss to what `tail` makes of `x`.
Outcome loss_of(const Tensor& x, const Tail& tail, const Tensor& labels, LossKind kind = kAutomatic,
                DataType label_type = DataType::kInt64) {
  Graph graph;
  const ValueId input = graph.add_input("x", x.shape());
  ValueId output = input;
  for (const Primitive& primitive : tail) output = graph.add(primitive, {output});
  const Loss loss = attach_loss(graph, output, {kind}, labels.shape(), label_type);
  graph.outputs = {loss.value, differentiate(graph, {loss.seed}, {input})[0]};
  remove_dead_nodes(graph);
  const auto outputs = execute(graph, {x, labels.reshaped(loss.labels.shape)}).outputs;
  return {outputs[0].floats()[0], outputs[1]};
}

// Their softmax is [[1/8, 2/8, 5/8], [1/3, 1/3, 1/3]].
Tensor logits() { return floats({2, 3}, {0, std::log(2.0F), std::log(5.0F), 7, 7, 7}); }

void expect_cross_entropy_of_logits(const Tail& tail) {
  const Outcome outcome = loss_of(logits(), tail, floats({2}, {1, 2}));
  EXPECT_NEAR(outcome.loss, (std::log(4) + std::log(3)) / 2, 1e-6);
  EXPECT_TRUE(is_close(outcome.gradient, floats({2, 3}, {1.0F / 16, -6.0F / 16, 5.0F / 16, 1.0F / 6,
                                                         1.0F / 6, -2.0F / 6})));
}

TEST(AttachLoss, IntegerLabelsOnABareOutputMeanCrossEntropy) { expect_cross_entropy_of_logits({}); }

TEST(AttachLoss, MergesATrailingSoftmaxOrLogSoftmax) {
  expect_cross_entropy_of_logits({Softmax{1}});
  expect_cross_entropy_of_logits({Softmax{1, true}});
}

TEST(AttachLoss, SeesASoftmaxThroughReshapesAndTransposes) {
  expect_cross_entropy_of_logits({Softmax{1}, Reshape{{2, 1, 3, 1}}, Transpose{{2, 0, 1, 3}}});
  expect_cross_entropy_of_logits({Transpose{{1, 0}}, Softmax{0}, Transpose{{1, 0}}});
}

TEST(AttachLoss, StaysFiniteWhereTheSoftmaxUnderflows) {
  const Outcome outcome = loss_of(floats({1, 2}, {500, -500}), {Softmax{1}}, floats({1}, {1}));
  EXPECT_EQ(outcome.loss, 1000);
  EXPECT_TRUE(is_close(outcome.gradient, floats({1, 2}, {1, -1})));
}

TEST(AttachLoss, FindsTheClassAxisOfABareOutputFromTheLabels) {
  const Tensor x = sample({2, 3, 4});
  const Tensor by_pixel = floats({2, 4}, {0, 1, 2, 0, 2, 2, 1, 0});
  const Tensor by_token = floats({2, 3}, {0, 3, 2, 1, 3, 0});
  EXPECT_EQ(loss_of(x, {}, by_pixel).loss, loss_of(x, {Softmax{1}}, by_pixel).loss);
  EXPECT_EQ(loss_of(x, {}, by_token).loss, loss_of(x, {Softmax{2}}, by_token).loss);
}

TEST(AttachLoss, LetsTheLastLayerSettleATieBetweenAxes) {
  Graph graph;
  const ValueId x = graph.add_input("x", {2, 5, 3, 3});
  const ValueId y = graph.add(Conv{}, {x, graph.add_constant(sample({3, 5, 1, 1}))});
  const ValueId channels_last = graph.add(Transpose{{0, 2, 3, 1}}, {y});
  for (const ValueId output : {y, channels_last}) {
    graph.outputs.push_back(
        attach_loss(graph, output, {}, Shape{2, 3, 3}, DataType::kInt64).scores);
  }
  const Tensor labels = floats({2, 3, 3}, std::vector<float>(18, 0));
  const auto scores = execute(graph, {sample({2, 5, 3, 3}), labels, labels}).outputs;
  EXPECT_TRUE(is_close(scores[0], scores[1]));
}

TEST(AttachLoss, MergesATrailingSigmoidIntoBinaryCrossEntropy) {
  const Tensor x = floats({4, 1}, {0, std::log(3.0F), 200, -200});
  const Tensor labels = floats({4}, {1, 0.5F, 0, 0});
  for (const Outcome& outcome :
       {loss_of(x, {kSigmoid}, labels), loss_of(x, {kSigmoid, Reshape{{4}}}, labels, kCrossEntropy),
        loss_of(x, {}, labels, kBinaryCrossEntropy)}) {
    EXPECT_NEAR(outcome.loss, (std::log(2) - std::log(0.75 * 0.25) / 2 + 200) / 4, 1e-4);
    EXPECT_TRUE(is_close(outcome.gradient, floats({4, 1}, {-0.125F, 0.0625F, 0.25F, 0})));
  }
}

TEST(AttachLoss, MeanSquaredErrorIsAMeanOverAllElements) {
  const Outcome outcome =
      loss_of(floats({2, 2}, {1, 2, 3, 4}), {}, floats({2, 2}, {1, 0, 4, 1}), kMeanSquaredError);
  EXPECT_EQ(outcome.loss, 3.5F);
  EXPECT_TRUE(is_close(outcome.gradient, floats({2, 2}, {0, 1, -0.5F, 1.5F})));
}

TEST(AttachLoss, MeanSquaredErrorKeepsATrailingActivation) {
  EXPECT_NEAR(loss_of(floats({1}, {0}), {kSigmoid}, floats({1}, {1}), kMeanSquaredError).loss, 0.25,
              1e-6);
}

TEST(AttachLoss, RefusesLabelsAndLossesThatDoNotSuitTheOutput) {
  EXPECT_TRUE(fails_with(kInvalidArgument, "the loss has to be named",
                         [] { loss_of(logits(), {}, logits(), kAutomatic, DataType::kFloat32); }));
  EXPECT_TRUE(fails_with(kInvalidArgument, "one class", [] {
    loss_of(sample({4, 1}), {}, sample({4}));
  }));
  EXPECT_TRUE(fails_with(kInvalidArgument, "class indices of shape [2]",
                         [] { loss_of(logits(), {Softmax{1}}, sample({3})); }));
  EXPECT_TRUE(fails_with(kInvalidArgument, "targets of shape [2, 3]", [] {
    loss_of(logits(), {}, sample({3, 2}), kMeanSquaredError);
  }));
  EXPECT_TRUE(fails_with(kInvalidArgument, "ends in a softmax",
                         [] { loss_of(logits(), {Softmax{1}}, logits(), kBinaryCrossEntropy); }));
  EXPECT_TRUE(fails_with(kUnsupported, "not one axis", [] {
    loss_of(logits(), {Softmax{1}, Reshape{{6}}}, sample({2}));
  }));
  EXPECT_TRUE(fails_with(kUnsupported, "more than one axis", [] {
    loss_of(sample({2, 3, 3}), {}, sample({2, 3}));
  }));
}

TEST(Labels, NameTheFirstThatIsOutOfRange) {
  const auto refuses = [](const Labels& labels, float value, ErrorKind kind, const char* message) {
    return fails_with(kind, message, [&] { labels.check(std::vector{0.0F, 1.0F, value}); });
  };
  const Labels classes = {Labels::Kind::kClasses, 3};
  EXPECT_TRUE(
      refuses(classes, 3, kInvalidArgument, "label 2 is 3, and has to be a class from 0 to 2"));
  EXPECT_TRUE(refuses(classes, -1, kInvalidArgument, "label 2 is -1"));
  EXPECT_TRUE(refuses(classes, 0.5F, kInvalidArgument, "label 2 is 0.5"));
  EXPECT_TRUE(refuses({Labels::Kind::kProbabilities}, 2, kInvalidArgument, "from 0 to 1"));
  EXPECT_TRUE(refuses({Labels::Kind::kTargets}, INFINITY, kNotFinite, "label 2 is inf"));
}

}  // namespace
}  // namespace hone::core
