// The passes on step graphs. The gradient rules themselves are held to finite differences in
// tests/runtime/kernel_cases_test.cc.

#include "transforms/differentiate.h"

#include <gtest/gtest.h>

#include <cmath>

#include "tests/support/fails_with.h"
#include "tests/support/numbers.h"
#include "tests/transforms/run_model.h"
#include "transforms/append_optimizer.h"
#include "transforms/remove_dead_nodes.h"

namespace hone::core {
namespace {

constexpr Binary kAdd = {BinaryFunction::kAdd};
constexpr Binary kMultiply = {BinaryFunction::kMultiply};

Seed seed_of(Graph& graph, ValueId value) {
  return {value, graph.add_input("dy", graph.shape(value))};
}

TEST(Differentiate, AddsUpEveryPathAndEverySeed) {
  Graph graph;
  const ValueId x = graph.add_input("x", {2});
  const ValueId square = graph.add(kMultiply, {x, x});
  const ValueId y = graph.add(kAdd, {square, x});
  graph.outputs = differentiate(graph, {seed_of(graph, y), seed_of(graph, square)}, {x});
  const std::vector<Tensor> inputs = {floats({2}, {3, -1}), floats({2}, {1, 2}),
                                      floats({2}, {10, 0})};
  EXPECT_TRUE(is_close(execute(graph, inputs).outputs[0], floats({2}, {7 + 60, -2})));
}

TEST(Differentiate, EmitsNothingUpstreamOfTheFirstTrainedWeight) {
  Graph graph;
  ValueId y = graph.add_input("x", {1, 2, 3, 3});
  for (const char* layer : {"first", "second", "third"}) {
    graph.origin = layer;
    y = graph.add(Conv{}, {y, graph.add_state(layer, {2, 2, 1, 1})});
  }
  differentiate(graph, {seed_of(graph, y)}, {graph.states.at("second")});
  ASSERT_EQ(graph.nodes.size(), 5);
  EXPECT_EQ(name_of(graph.nodes[3].primitive), "ConvDataGrad");
  EXPECT_EQ(graph.nodes[3].origin.str(), "third");
  EXPECT_EQ(name_of(graph.nodes[4].primitive), "ConvFilterGrad");
  EXPECT_EQ(graph.nodes[4].origin.str(), "second");
}

TEST(Differentiate, GivesNoGradientWhereNoneFlows) {
  Graph graph;
  const ValueId x = graph.add_input("x", {2});
  const ValueId aside = graph.add_state("aside", {2});
  graph.add(kAdd, {x, aside});
  const ValueId y = graph.add(kMultiply, {x, x});
  EXPECT_EQ(differentiate(graph, {seed_of(graph, y)}, {aside}), std::vector{kNoValue});
  EXPECT_EQ(graph.nodes.size(), 2);
}

TEST(Differentiate, NamesANodeThatHasNoRule) {
  Graph graph;
  const ValueId x = graph.add_input("x", {2});
  graph.origin = "Mystery \"m\"";
  const Seed seed = seed_of(graph, graph.add(Relayout{}, {x}));
  EXPECT_TRUE(fails_with(ErrorKind::kUnsupported, "Mystery \"m\": no gradient can pass",
                         [&] { differentiate(graph, {seed}, {x}); }));
}

TEST(RemoveDeadNodes, KeepsWhatOutputsAndStateChangesNeed) {
  Graph graph;
  const ValueId x = graph.add_input("x", {2});
  graph.add(Softmax{0}, {graph.add(Unary{UnaryFunction::kExp}, {x})});
  graph.add_node(Blend{1, 1}, {graph.add_state("total", {2}), graph.add(kMultiply, {x, x})});
  graph.outputs = {graph.add(kAdd, {x, x})};
  remove_dead_nodes(graph);
  EXPECT_EQ(graph.nodes.size(), 3);
  const Execution run = execute(graph, {floats({2}, {3, 4})}, {{"total", floats({2}, {1, 1})}});
  EXPECT_TRUE(is_close(run.outputs[0], floats({2}, {6, 8})));
  EXPECT_TRUE(is_close(run.state.at("total"), floats({2}, {10, 17})));
}

// Three steps from [1, -2] on the objective w^2 / 2, at the learning rates 0.1, 0.2 and 0.05.
State after_three_steps(const Optimizer& optimizer) {
  Graph graph;
  const ValueId w = graph.add_state("w", {2});
  const ValueId unreached = graph.add_state("unreached", {2});
  const ValueId gradient = graph.add(Unary{UnaryFunction::kAffine, 1, 0}, {w});
  append_optimizer(graph, {w, unreached}, {gradient, kNoValue}, optimizer,
                   graph.add_input("schedule", {3}));
  State state = {{"w", floats({2}, {1, -2})}, {"unreached", floats({2}, {3, 4})}};
  for (const auto& [name, id] : graph.states) state.emplace(name, floats({2}, {0, 0}));
  float number = 0;
  for (const float rate : {0.1F, 0.2F, 0.05F}) {
    state = execute(graph, {floats({3}, {rate, ++number, 1})}, state).state;
  }
  return state;
}

// The numbers are torch.optim's.
TEST(AppendOptimizer, FollowsPyTorch) {
  using enum Optimizer::Kind;
  const auto reaches = [](const Optimizer& optimizer, float first, float second) {
    return is_close(after_three_steps(optimizer).at("w"), floats({2}, {first, second}), 1e-6);
  };
  EXPECT_TRUE(reaches({}, 0.684F, -1.368F));
  EXPECT_TRUE(reaches({.momentum = 0.9F, .weight_decay = 0.5F}, 0.1825F, -0.365F));
  EXPECT_TRUE(reaches({.kind = kAdam}, 0.6519278F, -1.650724F));
  EXPECT_TRUE(reaches({kAdam, 0, 0.5F, 0.8F, 0.3F, 0.5F}, 0.7143234F, -1.684587F));
  EXPECT_TRUE(reaches({.kind = kAdamW, .weight_decay = 0.5F}, 0.5044525F, -1.336349F));
}

TEST(AppendOptimizer, NamesSlotsAsPyTorchAndSkipsAWeightWithNoGradient) {
  const State state = after_three_steps({.kind = Optimizer::Kind::kAdamW, .weight_decay = 0.5F});
  EXPECT_EQ(state.size(), 4);
  EXPECT_TRUE(state.contains("hone/exp_avg/w") && state.contains("hone/exp_avg_sq/w"));
  EXPECT_TRUE(is_close(state.at("unreached"), floats({2}, {3, 4}), 0));
  EXPECT_TRUE(after_three_steps({.momentum = 0.9F}).contains("hone/momentum_buffer/w"));
  EXPECT_EQ(after_three_steps({}).size(), 2);
}

}  // namespace
}  // namespace hone::core
