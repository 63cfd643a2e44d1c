// Whatever runs also trains. ONNX's backend tests check what each operator computes. Here each is
// run on a batch of 3 in a model that fixes batch 1, and differentiated.

#include <gtest/gtest.h>

#include <cmath>
#include <functional>

#include "tests/support/model_builder.h"
#include "tests/support/numbers.h"
#include "tests/transforms/run_model.h"
#include "transforms/differentiate.h"
#include "transforms/lower.h"

namespace hone::core {
namespace {

using Name = const std::string&;
using Layer = std::function<std::string(ModelBuilder&, Name x)>;  // x is [1, 4, 4, 6]

struct OperatorCase {
  std::string name;
  Layer layer;
};

void PrintTo(const OperatorCase& entry, std::ostream* stream) { *stream << entry.name; }

// The operator on x, and on further inputs that are lists of integers.
OperatorCase on_x(Name type, const Attributes& attributes = {},
                  const std::vector<Integers>& lists = {}, Name variant = "") {
  return {type + variant, [=](ModelBuilder& m, Name x) {
            std::vector<std::string> inputs = {x};
            for (const Integers& list : lists) inputs.push_back(m.integers(list));
            return m.add(type, inputs, attributes);
          }};
}

OperatorCase with_weights(Name type, const std::vector<Shape>& shapes,
                          const Attributes& attributes = {}) {
  return {type, [=](ModelBuilder& m, Name x) {
            std::vector<std::string> inputs = {x};
            for (const Shape& shape : shapes)
              inputs.push_back(m.weight(text("w", inputs.size()), shape));
            return m.add(type, inputs, attributes);
          }};
}

OperatorCase resize(Name mode) {
  return {"Resize_" + mode, [=](ModelBuilder& m, Name x) {
            return m.add("Resize", {x, "", "", m.integers({1, 4, 7, 5})}, {{"mode", mode}});
          }};
}

OperatorCase recurrent(Name type, int64_t gates, Attributes attributes = {}, Name variant = "") {
  attributes["direction"] = std::string("bidirectional");
  return {type + variant, [=](ModelBuilder& m, Name x) {
            const std::string sequence =
                m.add("Transpose", {m.add("Reshape", {x, m.integers({1, 8, 12})})},
                      {{"perm", Integers{1, 0, 2}}});
            const std::string y = m.add(
                type,
                {sequence, m.weight("w", {2, gates * 5, 12}), m.weight("r", {2, gates * 5, 5}),
                 m.weight("b", {2, gates * 10}), "", m.weight("h", {2, 1, 5})},
                attributes);
            return m.add("Transpose", {y}, {{"perm", Integers{2, 0, 1, 3}}});
          }};
}

// Scatters half of x into x, along its channels.
std::string scatter_channels(ModelBuilder& m, Name x, Name reduction) {
  const Attributes swap = {{"perm", Integers{1, 0, 2, 3}}};
  const std::string channels = m.add("Transpose", {x}, swap);
  const std::string half = m.add("Slice", {channels, m.integers({0}), m.integers({2})});
  const std::string indices = m.constant("indices", Tensor::of_integers({2, 1}, Integers{3, -3}));
  return m.add("Transpose",
               {m.add("ScatterND", {channels, indices, half}, {{"reduction", reduction}})}, swap);
}

std::vector<OperatorCase> operator_cases() {
  const Attributes channels = {{"axis", int64_t{1}}};
  const Attributes window = {
      {"kernel_shape", Integers{2, 3}}, {"ceil_mode", int64_t{1}}, {"strides", Integers{1, 2}}};
  std::vector<OperatorCase> cases = {
      on_x("Gelu", {{"approximate", std::string("tanh")}}, {}, "_tanh"),
      on_x("AveragePool", window),
      on_x("MaxPool", window),
      on_x("LRN", {{"size", int64_t{3}}, {"alpha", 2.0F}}),
      on_x("DepthToSpace", {{"blocksize", int64_t{2}}}),
      on_x("SpaceToDepth", {{"blocksize", int64_t{2}}}),
      on_x("Gather", channels, {{3, 0, -1}}),
      on_x("Slice", {}, {{0, -1}, {1, 0}, {0, 3}, {1, -2}}),
      on_x("Tile", {}, {{1, 2, 1, 3}}),
      on_x("CumSum", {}, {{3}}),
      on_x("Unsqueeze", {}, {{-1, 1}}),
      resize("nearest"),
      resize("linear"),
      resize("cubic"),
      recurrent("LSTM", 4),
      recurrent("LSTM", 4, {{"clip", 9.0F}}, "_unrolled"),
      recurrent("GRU", 3),
      recurrent("GRU", 3, {{"linear_before_reset", int64_t{1}}}, "_reset_after"),
      recurrent("RNN", 1),
      with_weights(
          "ConvTranspose", {{4, 3, 3, 2}, {6}},
          {{"group", int64_t{2}}, {"strides", Integers{2, 3}}, {"output_padding", Integers{1, 2}}}),
      with_weights("Einsum", {{6, 4, 3}}, {{"equation", std::string("...hw,whk->...k")}}),
      with_weights("PRelu", {{4, 1, 1}}),
      with_weights("Max", {{6}, {4, 1}}),
      with_weights("Min", {{6}}),
      with_weights("Mean", {{6}, {4, 1}}),
      with_weights("LayerNormalization", {{6}, {6}}),
      with_weights("RMSNormalization", {{6}}),
      with_weights("InstanceNormalization", {{4}, {4}}),
      with_weights("GroupNormalization", {{4}, {4}}, {{"num_groups", int64_t{2}}}),
      {"Pow",
       [](ModelBuilder& m, Name x) {
         return m.add("Pow", {m.add("Exp", {x}), x});
       }},
      {"Where",
       [](ModelBuilder& m, Name x) {
         return m.add("Where",
                      {m.add("Greater", {x, m.scalar(0)}), m.add("Sin", {x}), m.add("Neg", {x})});
       }},
      {"Expand",
       [](ModelBuilder& m, Name x) {
         return m.add("Expand", {m.add("GlobalMaxPool", {x}), m.integers({1, 4, 2, 3})});
       }},
      {"GatherElements",
       [=](ModelBuilder& m, Name x) {
         return m.add("GatherElements", {x, m.add("ArgMin", {x}, channels)}, channels);
       }},
      {"ScatterND", [](ModelBuilder& m, Name x) { return scatter_channels(m, x, "none"); }},
      {"ScatterND_mul", [](ModelBuilder& m, Name x) { return scatter_channels(m, x, "mul"); }},
      {"Reshape_to_a_computed_shape",
       [](ModelBuilder& m, Name x) {
         const std::string batch = m.add("Shape", {x}, {{"end", int64_t{1}}});
         return m.add("Reshape",
                      {x, m.add("Concat", {batch, m.integers({-1, 3})}, {{"axis", int64_t{0}}})});
       }},
      {"Reshape_to_a_computed_shape_of_batch_1",
       [](ModelBuilder& m, Name x) {
         const std::string width = m.add("Shape", {x}, {{"start", int64_t{3}}});
         return m.add("Reshape",
                      {x, m.add("Concat", {m.integers({1, -1}), width}, {{"axis", int64_t{0}}})});
       }},
  };
  for (const char* type : {"Abs", "Cos", "Elu", "Erf", "Gelu", "LeakyRelu", "LpNormalization",
                           "Mish", "Selu", "Softplus", "Softsign", "Tanh", "Trilu"}) {
    cases.push_back(on_x(type));
  }
  for (const char* kind : {"L1", "L2", "LogSumExp", "Max", "Min", "Prod", "Sum", "SumSquare"}) {
    cases.push_back(on_x(text("Reduce", kind), {{"keepdims", int64_t{0}}}, {{-1}}));
  }
  for (const std::string mode : {"constant", "edge", "reflect", "wrap"}) {
    cases.push_back(on_x("Pad", {{"mode", mode}}, {{0, 1, 0, 2, 0, 0, -1, 3}}, "_" + mode));
  }
  return cases;
}

class Operators : public testing::TestWithParam<OperatorCase> {
 protected:
  Operators() {
    ModelBuilder m(21);
    model = m.finish({GetParam().layer(m, m.input("x", {1, 4, 4, 6}))});
  }

  Model model;
  const Tensor batch = sample({3, 4, 4, 6});
};

TEST_P(Operators, GiveEachSampleWhatItGetsAlone) {
  const Tensor together = run_model(model, {batch})[0];
  for (int64_t i = 0; i < 3; ++i) {
    const Tensor alone =
        run_model(model, {Tensor::of_floats({1, 4, 4, 6}, batch.floats().subspan(i * 96, 96))})[0];
    ASSERT_EQ(together.size(), 3 * alone.size());
    EXPECT_TRUE(is_close(
        Tensor::of_floats(alone.shape(), together.floats().subspan(i * alone.size(), alone.size())),
        alone));
  }
}

double dot(const Tensor& a, const Tensor& b) {
  double sum = 0;
  for (int64_t i = 0; i < a.size(); ++i) sum += double{a.floats()[i]} * b.floats()[i];
  return sum;
}

Tensor moved(const Tensor& x, float step, const Tensor& direction) {
  std::vector<float> values = x.to_floats();
  for (size_t i = 0; i < values.size(); ++i) values[i] += step * direction.floats()[i];
  return Tensor::of_floats(x.shape(), values);
}

// Along a random direction, for the input and for each weight.
TEST_P(Operators, HaveGradientsThatMatchFiniteDifferences) {
  constexpr float kStep = 2e-4F;
  const Promotion promotion = promote_parameters(model);
  const Graph forward =
      lower(promotion.promoted, std::vector<Shape>{batch.shape()}, {evaluate}).graph;
  std::minstd_rand random(7);
  const Tensor seed = uniform_tensor(forward.shape(forward.outputs[0]), -1, 1, random);
  ValueIds variables = forward.inputs;
  for (const auto& [name, tensor] : promotion.weights) variables.push_back(forward.states.at(name));

  Graph backward = forward;
  backward.outputs =
      differentiate(backward, {{forward.outputs[0], backward.add_constant(seed)}}, variables);
  const std::vector<Tensor> gradients = execute(backward, {batch}, promotion.weights).outputs;
  for (size_t i = 0; i < variables.size(); ++i) {
    const Tensor direction = uniform_tensor(gradients[i].shape(), -1, 1, random);
    const auto objective = [&](float step) {
      State state = promotion.weights;
      Tensor x = batch;
      Tensor& variable = i == 0 ? x : state.at(forward.values[variables[i]].name);
      variable = moved(variable, step, direction);
      return dot(execute(forward, {x}, state).outputs[0], seed);
    };
    const double length = std::sqrt(dot(gradients[i], gradients[i]));
    EXPECT_GT(length, 0);
    EXPECT_NEAR(dot(gradients[i], direction), (objective(kStep) - objective(-kStep)) / (2 * kStep),
                5e-3 * length)
        << forward.values[variables[i]].name;
  }
}

INSTANTIATE_TEST_SUITE_P(, Operators, testing::ValuesIn(operator_cases()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace hone::core
