#include "graph/graph.h"

#include <gtest/gtest.h>

#include <functional>
#include <vector>

#include "graph/model.h"
#include "graph/name_list.h"
#include "tests/support/fails_with.h"

namespace hone::core {
namespace {

using Shapes = std::vector<Shape>;
using enum ErrorKind;

constexpr Window kThreeByThree = {.size = {3, 3}};
constexpr Window kStrided = {{3, 2}, {2, 3}, {2, 1}, {1, 0}, {2, 1}};
constexpr Binary kAdd = {BinaryFunction::kAdd};

TEST(ShapeRules, GiveTheOutputsShapes) {
  struct Row {
    Primitive primitive;
    Shapes inputs;
    Shapes outputs;
  };
  const Shape x = {2, 6, 9, 10};
  const Shape channels = {1, 6, 1, 1};
  const Row rows[] = {
      {Conv{kStrided, 2}, {x, {8, 3, 3, 2}}, {{2, 8, 4, 4}}},
      {ConvDataGrad{{kStrided, 2}, {9, 10}}, {{2, 8, 4, 4}, {8, 3, 3, 2}}, {x}},
      {ConvFilterGrad{{kStrided, 2}}, {x, {2, 8, 4, 4}}, {{8, 3, 3, 2}}},
      {MatMul{}, {{2, 1, 3, 4}, {1, 5, 4, 6}}, {{2, 5, 3, 6}}},
      {BatchNorm{}, {x, channels, channels}, {x, channels, channels}},
      {BatchNormGrad{}, {x, x, channels, channels, channels}, {x, channels, channels}},
      {MaxPool{kStrided}, {x}, {{2, 6, 4, 4}, {2, 6, 4, 4}}},
      {SumPoolGrad{kStrided, {9, 10}}, {{2, 6, 4, 4}}, {x}},
      {kAdd, {{2, 1, 3}, {1, 4, 3}}, {{2, 4, 3}}},
      {Sum{{0, 2}}, {{2, 3, 4}}, {{1, 3, 1}}},
      {Transpose{{2, 0, 1}}, {{2, 3, 4}}, {{4, 2, 3}}},
      {Slice{{4}, {-2}, {3}}, {{5}}, {{3}}},
      {Concat{1}, {{2, 3}, {2, 0}, {2, 4}}, {{2, 7}}},
      {CrossEntropy{}, {{4, 3}, {4}}, {Shape{}, {4, 3}}},
      {Update{{.momentum = 0.9F}}, {{3}, x, x, x}, {}},
  };
  for (const Row& row : rows) {
    EXPECT_EQ(output_shapes(row.primitive, row.inputs), row.outputs) << name_of(row.primitive);
  }
}

TEST(ShapeRules, RefuseWhatAKernelTakesForGranted) {
  struct Row {
    Primitive primitive;
    Shapes inputs;
    const char* message;
  };
  const Shape x = {1, 4, 5, 5};
  const Row rows[] = {
      {Conv{}, {x, {2, 3, 1, 1}}, "Conv of [1, 4, 5, 5], [2, 3, 1, 1]: the filter takes 3"},
      {Conv{}, {x}, "takes 2 inputs"},
      {Conv{}, {x, {2, 4}}, "rank has to be 4"},
      {Conv{}, {x, {2, 4, 3, 3}}, "window's size"},
      {Conv{{}, 0}, {x, {2, 4, 1, 1}}, "0 groups"},
      {Conv{{}, 2}, {x, {3, 2, 1, 1}}, "3 channels do not divide"},
      {Conv{{.stride = {0, 1}}}, {x, {2, 4, 1, 1}}, "out of range"},
      {Conv{{.pad_after = {0, -1}}}, {x, {2, 4, 1, 1}}, "padding of -1"},
      {Conv{kThreeByThree}, {{1, 4, 2, 5}, {2, 4, 3, 3}}, "larger than the padded input"},
      {ConvDataGrad{{kThreeByThree}, {5, 5}}, {x, {4, 2, 3, 3}}, "has to be [1, 4, 3, 3]"},
      {ConvFilterGrad{{kThreeByThree}}, {x, x}, "has to be [1, 4, 3, 3]"},
      {MaxPool{{.size = {2, 2}, .pad_before = {2, 0}}}, {x}, "wholly in the padding"},
      {MaxPool{{.size = {2, 2}, .pad_after = {0, 2}}}, {x}, "wholly in the padding"},
      {MatMul{}, {{2, 3}, {4, 2}}, "inner extents differ"},
      {MatMul{}, {{3}, {3}}, "2 or more"},
      {BatchNorm{}, {x, {1, 4, 1, 1}, {1, 3, 1, 1}}, "input 2 has to be [1, 4, 1, 1]"},
      {kAdd, {{2, 3}, {3}}, "ranks differ"},
      {kAdd, {{2, 3}, {3, 3}}, "do not broadcast"},
      {Sum{{1, 1}}, {x}, "ascend"},
      {Softmax{4}, {x}, "no axis 4"},
      {Reshape{{99}}, {x}, "another number of elements"},
      {Transpose{{0, 0}}, {{2, 2}}, "each axis once"},
      {Expand{{4, 3}}, {{2, 3}}, "does not expand"},
      {Slice{{0}, {0}, {2}}, {{5}}, "step along axis 0 is 0"},
      {Slice{{1}, {2}, {3}}, {{5}}, "leaves axis 0"},
      {Slice{{3}, {-2}, {3}}, {{5}}, "leaves axis 0"},
      {Concat{0}, {{2, 3}, {2, 4}}, "only along axis 0"},
      {Concat{0}, {}, "at least one"},
      {CrossEntropy{}, {{4, 3}, {3}}, "has to be [4]"},
      {Update{{.kind = Optimizer::Kind::kAdam}}, {{3}, x, x, x}, "4 inputs a parameter"},
      {Blend{}, {{3}, {4}}, "differ"},
  };
  for (const Row& row : rows) {
    EXPECT_TRUE(fails_with(kInvalidArgument, row.message,
                           [&] { output_shapes(row.primitive, row.inputs); }));
  }
}

// %0 and %1 are read, and %2 and %3 computed.
Graph small_graph() {
  Graph graph;
  const ValueId x = graph.add_input("x", {2, 3});
  const ValueId bias = graph.add_state("bias", {1, 3});
  graph.origin = "Add \"shift\"";
  const ValueId sum = graph.add(kAdd, {x, bias});
  graph.origin = {};
  graph.outputs = {graph.add(Sum{{1}}, {sum})};
  return graph;
}

TEST(Graph, PrintsOneNodeALineAndUnusualLayouts) {
  Graph graph = small_graph();
  graph.values[2].layout = Layout::ordered({2, 3}, {{1, 0}}, 1);
  EXPECT_EQ(to_string(graph), R"(input %0 "x" [2, 3]
state %1 "bias" [1, 3]
%2 [2, 3] strides [16, 32] blocked 1 = Add(%0, %1)  # Add "shift"
%3 [2, 1] = Sum(%2)
output %3
)");
}

TEST(Graph, NamesTheOriginOfANodeThatDoesNotFitAndStaysAsItWas) {
  Graph graph = small_graph();
  graph.origin = "Gemm \"fc\"";
  EXPECT_TRUE(fails_with(kInvalidArgument, "Gemm \"fc\": MatMul of [2, 3], [1, 3]", [&] {
    graph.add(MatMul{}, {0, 1});
  }));
  EXPECT_TRUE(fails_with(kUnsupported, "more than 8 axes", [&] {
    graph.add(Reshape{{1, 1, 1, 1, 1, 1, 1, 1, 6}}, {0});
  }));
  EXPECT_EQ(to_string(graph), to_string(small_graph()));
  EXPECT_EQ(graph.values.size(), 4);
}

TEST(Graph, HasOneValueForEachNameOfState) {
  Graph graph = small_graph();
  EXPECT_EQ(graph.add_state("bias", {1, 3}), 1);
  EXPECT_TRUE(fails_with(kInternal, "asked for as [3]", [&] { graph.add_state("bias", {3}); }));
}

TEST(Graph, VerifierFindsEachKindOfDamage) {
  const auto finds = [](const char* message, const std::function<void(Graph&)>& damage) {
    Graph graph = small_graph();
    verify(graph);
    damage(graph);
    return fails_with(kInternal, message, [&] { verify(graph); });
  };
  EXPECT_TRUE(finds("%2 is read before", [](Graph& g) { std::swap(g.nodes[0], g.nodes[1]); }));
  EXPECT_TRUE(finds("%9 is read before", [](Graph& g) { g.nodes[1].inputs = {9}; }));
  EXPECT_TRUE(finds("%2 is defined a second", [](Graph& g) { g.nodes[1] = g.nodes[0]; }));
  EXPECT_TRUE(finds("%3 breaks the shape rule", [](Graph& g) { g.values[3].shape = {1, 1}; }));
  EXPECT_TRUE(finds("have to be 1 outputs", [](Graph& g) { g.nodes[1].outputs.clear(); }));
  EXPECT_TRUE(finds("nothing defines the output %3", [](Graph& g) { g.nodes.pop_back(); }));
  EXPECT_TRUE(finds("listed as an input", [](Graph& g) { g.inputs.push_back(1); }));
  EXPECT_TRUE(finds("layout of %2", [](Graph& g) { g.values[2].layout = {}; }));
}

Model small_model() {
  Model model;
  model.inputs = {{"x", DataType::kFloat32, {{{kFreeExtent, "batch"}, {}, {3}}}}};
  model.constants["w"] = Tensor::of_floats({1}, std::vector{2.0F});
  model.operators = {{"Clip", {"x", "", "w"}, {"clipped"}},
                     {"Transpose", {"clipped"}, {"y"}, {{"perm", Shape{0, 2, 1}}}, "swap"}};
  model.outputs = {{"y"}};
  return model;
}

TEST(Model, PrintsOneOperatorALine) {
  EXPECT_EQ(to_string(small_model()), R"(input x: float32 [batch, ?, 3]
constant w: float32 [1]
clipped = Clip(x, , w)
y = Transpose(clipped) perm=[0, 2, 1]
output y: float32
)");
}

TEST(Model, VerifierFindsEachKindOfDamage) {
  const auto finds = [](const char* message, const std::function<void(Model&)>& damage) {
    Model model = small_model();
    verify(model);
    damage(model);
    return fails_with(kBadFile, message, [&] { verify(model); });
  };
  EXPECT_TRUE(finds(R"(Clip "clipped" reads "w")", [](Model& m) { m.constants.clear(); }));
  EXPECT_TRUE(finds(R"("swap" defines "x")", [](Model& m) { m.operators[1].outputs = {"x"}; }));
  EXPECT_TRUE(finds(R"("w" is defined twice)", [](Model& m) { m.inputs.push_back({"w"}); }));
  EXPECT_TRUE(finds(R"(the output "y")", [](Model& m) { m.operators.pop_back(); }));
}

TEST(Model, RefusesAnAttributeOfTheWrongType) {
  const Operator transpose = small_model().operators[1];
  EXPECT_EQ(transpose.find<float>("absent"), std::nullopt);
  EXPECT_TRUE(fails_with(kBadFile, R"(Transpose "swap": attribute "perm")",
                         [&] { return transpose.find<float>("perm"); }));
}

TEST(NameList, CountsWhatItDoesNotList) {
  NameList names;
  for (const char* name : {"a", "b"}) names.add(name);
  EXPECT_EQ(names.str(), "a, b");
  for (int i = 2; i < 1000; ++i) names.add(text(i));
  EXPECT_TRUE(names.str().ends_with(", 62, 63 and 936 more")) << names.str();
}

}  // namespace
}  // namespace hone::core
