// What operators become: the forms that backends rely on, and the edits that come before lowering.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "tests/support/fails_with.h"
#include "tests/support/model_builder.h"
#include "tests/support/numbers.h"
#include "tests/transforms/run_model.h"
#include "transforms/pipelines.h"

namespace hone::core {
namespace {

class Lowering : public testing::Test {
 protected:
  Graph infer(const std::string& output, const std::vector<Shape>& shapes) {
    return inference_graph(promote_parameters(m.finish({output})).promoted, shapes, {evaluate});
  }
  Graph train(const std::string& output, const Shape& shape) {
    return training_graph(promote_parameters(m.finish({output})).promoted,
                          std::vector<Shape>{shape}, {Objective{{LossKind::kMeanSquaredError}}}, {},
                          {evaluate})
        .graph;
  }
  Tensor run(const std::string& output, const std::vector<Tensor>& inputs) {
    return run_model(m.finish({output}), inputs)[0];
  }
  static Model exported(const Model& model) {
    const auto [promoted, weights] = promote_parameters(model);
    return exported_model(promoted, weights, ExportedBatchNorm::kFolded, evaluate);
  }

  // The primitives that are not views.
  static std::string kernels_in(const Graph& graph) {
    std::string names;
    for (const Node& node : graph.nodes) {
      if (!node.is_view()) names += text(names.empty() ? "" : " ", name_of(node.primitive));
    }
    return names;
  }

  std::string with(const std::string& type, const std::string& x, float scalar) {
    return m.add(type, {x, m.scalar(scalar)});
  }
  std::string reorder(const std::string& x, const Integers& order) {
    return m.add("Transpose", {x}, {{"perm", order}});
  }
  std::string mean(const std::string& x, int64_t axis) {
    return m.add("ReduceMean", {x}, {{"axes", Integers{axis}}});
  }
  std::string spelled_norm(const std::string& x, int64_t mean_axis, int64_t variance_axis) {
    const std::string centred = m.add("Sub", {x, mean(x, mean_axis)});
    const std::string variance = mean(with("Pow", centred, 2), variance_axis);
    return m.add("Div", {centred, m.add("Sqrt", {with("Add", variance, 0.1F)})});
  }

  // Whether the output is that one operator's, and computed by its one primitive.
  void expect_recognised(const std::string& output, const std::string& primitive,
                         const std::string& expected, const Shape& shape) {
    EXPECT_EQ(kernels_in(infer(output, {shape})), primitive);
    EXPECT_TRUE(is_close(run(output, {sample(shape)}), run(expected, {sample(shape)})));
  }

  ModelBuilder m;
};

TEST_F(Lowering, RecognisesGeluWhereverItsHalfStands) {
  const std::string x = m.input("x", {1, 9});
  const std::string gate = with("Add", m.add("Erf", {with("Div", x, 1.4142135F)}), 1);
  const std::string gelu = m.add("Gelu", {x});
  expect_recognised(with("Mul", m.add("Mul", {x, gate}), 0.5F), "Gelu", gelu, {2, 9});
  expect_recognised(m.add("Mul", {with("Mul", x, 0.5F), gate}), "Gelu", gelu, {2, 9});
  expect_recognised(m.add("Mul", {with("Mul", gate, 0.5F), x}), "Gelu", gelu, {2, 9});
}

TEST_F(Lowering, RecognisesHardSwishSpelledWithAClip) {
  const std::string x = m.input("x", {1, 9});
  const std::string gate = m.add("Clip", {with("Add", x, 3), m.scalar(0), m.scalar(6)});
  expect_recognised(with("Div", m.add("Mul", {x, gate}), 6), "HardSwish", m.add("HardSwish", {x}),
                    {2, 9});
}

TEST_F(Lowering, LeavesAGateOfAShiftedInputAsItIs) {
  const std::string x = m.input("x", {1, 1});
  const std::string y = m.add("Mul", {x, m.add("Sigmoid", {with("Add", x, -2)})});
  EXPECT_TRUE(is_close(run(y, {floats({1, 1}, {2})}), floats({1, 1}, {1})));
}

TEST_F(Lowering, RecognisesLayerNormOnlyWhereBothMeansSpanTheSameAxes) {
  const std::string x = m.input("x", {1, 5, 5});
  const std::string norm =
      m.add("LayerNormalization", {x, m.floats({5}, std::vector(5, 1.0F))}, {{"epsilon", 0.1F}});
  expect_recognised(spelled_norm(x, -1, 2), "LayerNorm", norm, {2, 5, 5});
  EXPECT_EQ(count_nodes(infer(spelled_norm(x, 1, 2), {{2, 5, 5}}), "LayerNorm"), 0);
}

TEST_F(Lowering, RunsTheLayerNormThatKerasSpellsAsABatchNorm) {
  const std::string x = m.input("x", {kFreeExtent, 3, 5});
  const std::string tokens = m.add("Reshape", {x, m.integers({1, -1, 5, 1})});
  const Attributes axes = {{"axes", Integers{0, 2, 3}}};
  const std::string means = m.add("ReduceMean", {tokens}, axes);
  const std::string squares = with("Pow", m.add("Sub", {tokens, means}), 2);
  const auto vector = [&](const std::string& y) {
    return m.add("Squeeze", {y, m.integers({0, 2, 3})});
  };
  const auto filled = [&](float value) {
    return m.add("Expand", {m.scalar(value), m.add("Shape", {vector(means)})});
  };
  const std::string norm = m.add(
      "BatchNormalization",
      {tokens, filled(1), filled(0), vector(means), vector(m.add("ReduceMean", {squares}, axes))},
      {{"epsilon", 0.1F}});
  const std::string y =
      m.add("Mul", {m.add("Reshape", {norm, m.add("Shape", {x})}), m.weight("scale", {5})});
  const std::string expected = m.add("Mul", {spelled_norm(x, 2, 2), "scale"});
  EXPECT_TRUE(is_close(run(y, {sample({2, 3, 5})}), run(expected, {sample({2, 3, 5})})));
  for (const auto& [name, weight] : promote_parameters(m.finish({y})).weights)
    EXPECT_EQ(name, "scale");
}

TEST_F(Lowering, CancelsTheTransposesOfAChannelsLastExport) {
  std::string x = reorder(m.conv("first", m.input("x", {1, 3, 5, 5}), {4, 3, 1, 1}), {0, 2, 3, 1});
  x = m.add("Add", {x, m.weight("bias", {4})});
  x = m.add("Mul", {x, m.add("Sigmoid", {x})});
  x = m.add("Pad", {x, m.integers({0, 0, 0, 0, 0, 1, 1, 0})});
  const Graph graph =
      infer(m.conv("second", reorder(x, {0, 3, 1, 2}), {2, 4, 3, 3}), {{2, 3, 5, 5}});
  EXPECT_EQ(kernels_in(graph), "Conv Add Silu Conv");
  EXPECT_EQ(count_nodes(graph, "Transpose"), 0);
}

TEST_F(Lowering, GivesAnUnrolledLayerOneProductForEachMatrixsGradient) {
  const std::string x = reorder(m.input("x", {1, 9, 8}), {1, 0, 2});
  const Graph graph = train(
      m.add("LSTM", {x, m.weight("w", {1, 64, 8}), m.weight("r", {1, 64, 16})}, {{"clip", 3.0F}}),
      {2, 9, 8});
  EXPECT_EQ(count_nodes(graph, "Conv"), 1 + 9);
  EXPECT_EQ(count_nodes(graph, "ConvFilterGrad"), 2);
  EXPECT_LE(count_nodes(graph, "SliceGrad"), 1);
}

// A clip that is never reached has the layer unrolled.
TEST_F(Lowering, RunsStackedLstmsInGroupsAsIfUnrolled) {
  const std::string x = reorder(m.input("x", {1, 3, 16}), {1, 0, 2});
  const std::string w = m.weight("w", {1, 64, 16});
  const std::string r = m.weight("r", {1, 64, 16});
  const auto stack = [&](const Attributes& attributes) {
    const std::string first =
        m.add("Squeeze", {m.add("LSTM", {x, w, r}, attributes), m.integers({1})});
    return m.add("LSTM", {first, w, r}, attributes);
  };
  const std::string whole = stack({});
  EXPECT_EQ(kernels_in(infer(whole, {{12, 3, 16}})),
            "Expand Expand Conv Lstm Expand Expand Conv Lstm");
  EXPECT_TRUE(is_close(run(whole, {sample({12, 3, 16})}),
                       run(stack({{"clip", 99.0F}}), {sample({12, 3, 16})})));
}

TEST_F(Lowering, RunsAnLstmWhoseFreeFirstAxisIsTime) {
  const std::string y = m.add("LSTM", {m.input("x", {kFreeExtent, 1, 2}), m.weight("w", {1, 12, 2}),
                                       m.weight("r", {1, 12, 3})});
  EXPECT_EQ(run(y, {sample({5, 1, 2})}).shape(), (Shape{5, 1, 1, 3}));
}

TEST_F(Lowering, DividesExactlyWhereTheQuotientIsRounded) {
  const std::string y = m.add("Floor", {with("Div", m.input("x", {1, 2}), 41)});
  EXPECT_TRUE(is_close(run(y, {floats({1, 2}, {41, 82})}), floats({1, 2}, {1, 2})));
}

TEST_F(Lowering, IndexesAlongTheBatchOnlyWhereEachSampleTakesItself) {
  const std::string x = m.input("x", {kFreeExtent, 2});
  const std::string samples = m.add("Squeeze", {m.add("Shape", {x}, {{"end", int64_t{1}}})});
  const auto integer = [&](int64_t value) { return m.add("Squeeze", {m.integers({value})}); };
  const std::string own = m.add("Range", {integer(0), samples, integer(1)});
  EXPECT_TRUE(is_close(run(m.add("Gather", {x, own}), {sample({3, 2})}), sample({3, 2})));
  const std::string previous = m.add("Gather", {x, m.add("Sub", {own, integer(1)})});
  EXPECT_TRUE(fails_with(ErrorKind::kUnsupported, "cannot be kept apart", [&] {
    run(previous, {sample({3, 2})});
  }));
}

TEST_F(Lowering, NamesAShapeThatDependsOnData) {
  const std::string x = m.input("x", {1, 100});
  const std::string count =
      m.add("Cast", {m.add("ReduceSum", {x}, {}, "count")}, {{"to", int64_t{7}}}, "shape");
  const std::string y = m.add("ConstantOfShape", {count});
  EXPECT_TRUE(fails_with(ErrorKind::kUnsupported, "input \"shape\" has to be a constant", [&] {
    infer(y, {{1, 100}});
  }));
}

TEST_F(Lowering, TrainsTheWeightsOfABranchAndExportsThemInsideAnIf) {
  const std::string x = m.input("x", {1, kFreeExtent});
  const auto branch = [&](int64_t width) {
    return std::make_shared<const Model>(Model{.outputs = {{"y"}},
                                               .operators = {{"MatMul", {x, "w"}, {"y"}}},
                                               .constants = {{"w", sample({width, 2})}}});
  };
  const std::string is_narrow =
      m.add("Equal", {m.add("Shape", {x}, {{"start", int64_t{1}}}), m.integers({3})});
  const std::string y =
      m.add("If", {is_narrow}, {{"then_branch", branch(3)}, {"else_branch", branch(5)}});
  EXPECT_TRUE(train(y, {2, 3}).states.contains("w"));
  EXPECT_TRUE(train(y, {2, 5}).states.contains("w_2"));

  const Model written = exported(m.finish({y}));
  EXPECT_EQ(types_in(written), "Shape Equal If");
  for (const Shape& shape : {Shape{2, 3}, Shape{2, 5}}) {
    EXPECT_TRUE(is_close(run_model(written, {sample(shape)})[0], run(y, {sample(shape)})));
  }
}

TEST_F(Lowering, TrainsFloat16WeightsAsFloat32BehindThePortsOwnTypes) {
  std::vector<std::byte> halves(4);
  encode_floats(std::vector{0.5F, -2.0F}, DataType::kFloat16, halves.data());
  const std::string x = m.input("x", {1, 2}, DataType::kFloat16);
  Model model =
      m.finish({m.add("MatMul", {x, m.constant("w", {DataType::kFloat16, {2, 1}, halves})})});
  model.outputs[0].type = DataType::kFloat16;
  EXPECT_TRUE(is_close(promote_parameters(model).weights.at("w"), floats({2, 1}, {0.5F, -2})));
  const Model written = exported(model);
  EXPECT_EQ(types_in(written), "Cast MatMul Cast");
  EXPECT_EQ(written.outputs[0].type, DataType::kFloat16);
  EXPECT_TRUE(is_close(run_model(written, {floats({1, 2}, {4, 3})})[0], floats({1, 1}, {-4})));
}

TEST_F(Lowering, SplitsAFusedConvIntoItsSumAndActivation) {
  const std::string x = m.input("x", {1, 2, 3, 3});
  const std::string conv = m.conv("conv", x, {2, 2, 1, 1});
  const std::string expected =
      m.add("Clip", {m.add("Add", {conv, x}), m.scalar(0), m.scalar(0.5F)});
  Model model = m.finish({m.add(
      "FusedConv", {x, "conv.weight", "", x},
      {{"activation", std::string("Clip")}, {"activation_params", std::vector{0.0F, 0.5F}}})});
  model.operators.back().domain = "com.microsoft";
  EXPECT_EQ(types_in(exported(model)), "Conv Add Clip");
  EXPECT_TRUE(
      is_close(run_model(model, {sample({1, 2, 3, 3})})[0], run(expected, {sample({1, 2, 3, 3})})));
}

}  // namespace
}  // namespace hone::core
