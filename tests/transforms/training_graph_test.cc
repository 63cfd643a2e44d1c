// Whole steps: batch norm's training form, and the pipelines that end in a loss.

#include <gtest/gtest.h>

#include <cmath>

#include "tests/support/fails_with.h"
#include "tests/support/model_builder.h"
#include "tests/support/numbers.h"
#include "tests/transforms/run_model.h"
#include "transforms/pipelines.h"

namespace hone::core {
namespace {

using Names = std::vector<std::string>;

struct Step {
  Graph graph;
  float loss;
  float check;
  State state;
  Names changed;
};

struct Settings {
  ParameterSelection selection = {};
  BatchNormOptions batch_norm = {};
  Objective objective = {.loss = {LossKind::kMeanSquaredError}};
};

// One step of plain SGD at a learning rate of 0.1.
Step train(const Model& model, const Tensor& x, const Tensor& labels,
           const Settings& settings = {}) {
  const auto [promoted, weights] = promote_parameters(model, settings.selection);
  const Graph graph = training_graph(promoted, std::vector<Shape>{x.shape()}, {settings.objective},
                                     {.batch_norm = settings.batch_norm})
                          .graph;
  const Execution run = execute(graph, {x, labels, floats({3}, {0.1F, 1, 1})}, weights);
  Step step = {graph, run.outputs[0].floats()[0], run.outputs[1].floats()[0], run.state, {}};
  for (const auto& [name, tensor] : weights) {
    if (!is_close(run.state.at(name), tensor, 0)) step.changed.push_back(name);
  }
  return step;
}

Step train_classifier(const Model& model, const ParameterSelection& selection = {}) {
  return train(model, sample({4, 1, 6, 6}), floats({4}, {0, 2, 1, 2}),
               {.selection = selection, .objective = {}});
}

// A layer of one channel, with scale 2, shift 1, running mean 10 and running variance 4, that is
// trained towards 0 on four values of mean 4 and biased variance 5.
class BatchNormStep : public testing::Test {
 protected:
  Step step(const Settings& settings = {}, const Shape& shape = {4, 1}) {
    ModelBuilder m;
    Names operands = {m.input("x", shape)};
    for (const auto& [name, value] :
         {std::pair{"scale", 2.0F}, {"shift", 1.0F}, {"mean", 10.0F}, {"variance", 4.0F}}) {
      operands.push_back(m.constant(name, floats({1}, {value})));
    }
    const Model model = m.finish({m.add("BatchNormalization", operands, attributes)});
    return train(model, floats(shape, values), floats(shape, std::vector<float>(values.size())),
                 settings);
  }

  static void expect_statistics(const Step& step, float mean, float variance) {
    EXPECT_TRUE(is_close(step.state.at("mean"), floats({1}, {mean})));
    EXPECT_TRUE(is_close(step.state.at("variance"), floats({1}, {variance})));
  }

  std::vector<float> values = {1, 3, 5, 7};
  Attributes attributes = {{"epsilon", 0.0F}};
};

TEST_F(BatchNormStep, NormalisesByTheBatchAndFollowsItsUnbiasedVarianceAtRanks2To4) {
  for (const Shape& shape : {Shape{4, 1}, {2, 1, 2}, {1, 1, 2, 2}}) {
    const Step result = step({}, shape);
    EXPECT_NEAR(result.loss, 2 * 2 + 1, 1e-5);
    expect_statistics(result, 0.9F * 10 + 0.1F * 4, 0.9F * 4 + 0.1F * 20 / 3);
    EXPECT_TRUE(is_close(result.state.at("scale"), floats({1}, {2 - 0.1F * 4})));
    EXPECT_TRUE(is_close(result.state.at("shift"), floats({1}, {1 - 0.1F * 2})));
  }
}

TEST_F(BatchNormStep, TakesTheFilesMomentumUnlessTheUserGivesOne) {
  attributes["momentum"] = 0.5F;
  expect_statistics(step({.batch_norm = {.biased_variance = true}}), 7, 4.5F);
  expect_statistics(step({.batch_norm = {.momentum = 0, .biased_variance = true}}), 4, 5);
}

TEST_F(BatchNormStep, KeepsTheVarianceAccurateUnderALargeMean) {
  for (float& value : values) value += 10'000;
  expect_statistics(step({.batch_norm = {.momentum = 0, .biased_variance = true}}), 10'004, 5);
}

TEST_F(BatchNormStep, WithFrozenStatisticsTrainsOnlyScaleAndShift) {
  const Step result = step({.batch_norm = {.frozen = true}});
  EXPECT_NEAR(result.loss, (64 + 36 + 16 + 4) / 4.0, 1e-4);
  EXPECT_EQ(result.changed, (Names{"scale", "shift"}));
}

TEST_F(BatchNormStep, UsesRunningStatisticsOnOneValueAChannel) {
  values = {7};
  const Step result = step({}, {1, 1});
  EXPECT_NEAR(result.loss, 4, 1e-5);
  EXPECT_EQ(result.changed, (Names{"scale", "shift"}));
}

TEST_F(BatchNormStep, StillFollowsTheBatchWhenOnlyItsShiftTrains) {
  EXPECT_EQ(step({.selection = {.freeze = {"scale"}}}).changed,
            (Names{"mean", "shift", "variance"}));
}

TEST_F(BatchNormStep, ReportsStatisticsThatOverflow) {
  values = {-1e30F, 1e30F, 0, 0};
  EXPECT_FALSE(std::isfinite(step().check));
}

TEST(TrainingGraph, AFrozenBatchNormKeepsItsStatisticsAndPassesGradientsThrough) {
  const Step step = train_classifier(small_classifier(), {.freeze = {"bn.*"}});
  EXPECT_EQ(step.changed, (Names{"conv.weight", "fc.bias", "fc.weight"}));

  const auto [promoted, weights] = promote_parameters(small_classifier());
  const Graph graph =
      evaluation_graph(promoted, std::vector<Shape>{{4, 1, 6, 6}}, {Objective{}}).graph;
  const Execution run = execute(graph, {sample({4, 1, 6, 6}), floats({4}, {0, 2, 1, 2})}, weights);
  EXPECT_NEAR(step.loss, run.outputs[0].floats()[0], 1e-5);
}

TEST(TrainingGraph, LowersTheLossAndChangesAllState) {
  Model model = small_classifier();
  const Step first = train_classifier(model);
  EXPECT_EQ(first.changed.size(), model.constants.size());
  model.constants = first.state;
  EXPECT_LT(train_classifier(model).loss, first.loss);
}

TEST(TrainingGraph, ChangesStateOnlyAtItsEnd) {
  const Graph graph = train_classifier(small_classifier()).graph;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    EXPECT_EQ(changes_state(graph.nodes[i].primitive), i + 3 >= graph.nodes.size()) << i;
  }
}

TEST(TrainingGraph, DifferentiatesOnlyTheHeadWhenOnlyThatTrains) {
  const Step step = train_classifier(small_classifier(), {.train = {"fc.*"}});
  EXPECT_EQ(step.changed, (Names{"fc.bias", "fc.weight"}));
  EXPECT_EQ(count_nodes(step.graph, "ConvFilterGrad"), 1);
  EXPECT_EQ(count_nodes(step.graph, "ConvDataGrad"), 0);
}

TEST(TrainingGraph, TakesTheSameStepWithATrailingSoftmax) {
  Model model = small_classifier();
  const Step bare = train_classifier(model);
  model.operators.push_back({"Softmax", {"fc"}, {"probabilities"}});
  model.outputs = {{"probabilities"}};
  const Step step = train_classifier(model);
  EXPECT_EQ(count_nodes(step.graph, "Softmax"), 0);
  EXPECT_EQ(step.loss, bare.loss);
  EXPECT_TRUE(is_close(step.state.at("conv.weight"), bare.state.at("conv.weight"), 0));

  const std::vector<float> inferred = run_model(model, {sample({1, 1, 6, 6})})[0].to_floats();
  EXPECT_NEAR(inferred[0] + inferred[1] + inferred[2], 1, 1e-6);
}

TEST(TrainingGraph, AttachesTheLossToTheOutputNamed) {
  ModelBuilder m;
  const std::string x = m.input("x", {1, 3});
  const Model model = m.finish({m.dense("a", x, 3, 2), m.dense("b", x, 3, 2)});
  const auto changed = [&](const std::string& output, const ParameterSelection& selection = {}) {
    return train(model, sample({2, 3}), floats({2}, {1, 1}),
                 {.selection = selection, .objective = {.output = output}})
        .changed;
  };
  EXPECT_EQ(changed(""), (Names{"a.bias", "a.weight"}));
  EXPECT_EQ(changed("b"), (Names{"b.bias", "b.weight"}));
  EXPECT_TRUE(fails_with(ErrorKind::kInvalidArgument, "no output \"c\". It has: a, b",
                         [&] { changed("c"); }));
  EXPECT_TRUE(fails_with(ErrorKind::kInvalidArgument, "nothing trains",
                         [&] { changed("a", {.train = {"b.*"}}); }));
}

TEST(TrainingGraph, ListsAllUnsupportedOperatorsAtOnce) {
  ModelBuilder m;
  std::string x = m.add("Warp", {m.input("x", {1, 3})}, {}, "warp_1");
  x = m.add("Warp", {m.add("Bend", {x}, {}, "bend")});
  EXPECT_TRUE(
      fails_with(ErrorKind::kUnsupported, R"(Bend ("bend"); Warp (2, the first is "warp_1"))", [&] {
        train(m.finish({x}), sample({1, 3}), sample({1, 3}));
      }));
}

}  // namespace
}  // namespace hone::core
