#include "transforms/promote_parameters.h"

#include <gtest/gtest.h>

#include <cmath>

#include "tests/support/fails_with.h"
#include "tests/support/model_builder.h"
#include "tests/transforms/run_model.h"

namespace hone::core {
namespace {

using Names = std::vector<std::string>;
using Status = Parameter::Status;

Names names_with(Status status, const Model& model, const ParameterSelection& selection = {}) {
  Names names;
  for (const Parameter& parameter : promote_parameters(model, selection).promoted.parameters) {
    if (parameter.status == status) names.push_back(parameter.name);
  }
  return names;
}

// Such as "trains: filter".
std::string verdict(const Model& model, const std::string& name) {
  for (const Parameter& parameter : promote_parameters(model).promoted.parameters) {
    if (parameter.name != name) continue;
    return (parameter.status == Status::kTrained ? "trains: " : "stays: ") + parameter.reason;
  }
  return "absent";
}

// Tokens [batch, 5, 4] after a first layer, for a test to work on before the last one.
class BetweenLayers : public testing::Test {
 protected:
  std::string extent_of(const std::string& value, int64_t axis) {
    return m.add("Gather", {m.add("Shape", {value}), m.integers({axis})});
  }
  Model finish(const std::string& y) {
    return m.finish({m.add("MatMul", {y, m.weight("last", {4, 2})})});
  }

  ModelBuilder m;
  std::string input = m.input("x", {kFreeExtent, 5, 3});
  std::string tokens = m.add("Relu", {m.add("MatMul", {input, m.weight("first", {3, 4})})});
};

TEST(PromoteParameters, TakesWeightsAndStatisticsOutOfTheModel) {
  const Model model = small_classifier();
  EXPECT_EQ(names_with(Status::kTrained, model),
            (Names{"conv.weight", "bn.weight", "bn.bias", "fc.weight", "fc.bias"}));
  EXPECT_EQ(names_with(Status::kStatistic, model), (Names{"bn.running_mean", "bn.running_var"}));
  const auto [promoted, weights] = promote_parameters(model);
  EXPECT_TRUE(promoted.model.constants.empty());
  for (const auto& [name, tensor] : model.constants) {
    EXPECT_EQ(weights.at(name).to_floats(), tensor.to_floats());
  }
}

TEST(PromoteParameters, FindsWeightsInConstantNodesAndBehindRearrangements) {
  ModelBuilder m;
  const std::string matrix = m.add("Constant", {}, {{"value", sample({6})}}, "matrix");
  const std::string turned = m.add("Transpose", {m.add("Reshape", {matrix, m.integers({2, 3})})});
  const std::string bias = m.add("Cast", {m.weight("bias", {2})}, {{"to", int64_t{1}}});
  const Model model =
      m.finish({m.add("Add", {bias, m.add("MatMul", {m.input("x", {1, 3}), turned})})});
  EXPECT_EQ(verdict(model, "matrix"), "trains: matrix");
  EXPECT_EQ(verdict(model, "bias"), "trains: bias");
}

TEST(PromoteParameters, LeavesInputNormalisationAndAnchorsAlone) {
  ModelBuilder m;
  std::string x = m.add("Add", {m.input("x", {1, 3, 2, 2}), m.weight("mean", {3, 1, 1})});
  x = m.conv("conv", m.add("Mul", {x, m.weight("scale", {3, 1, 1})}), {4, 3, 1, 1});
  const Model model = m.finish({m.add("Add", {x, m.weight("anchors", {1, 4, 2, 2})})});
  EXPECT_EQ(names_with(Status::kTrained, model), Names{"conv.weight"});
  EXPECT_EQ(verdict(model, "scale"), "stays: input normalisation");
  EXPECT_EQ(verdict(model, "anchors"), "stays: anchor table");
}

TEST(PromoteParameters, TrainsASpelledOutLayerNormAheadOfEveryLayer) {
  ModelBuilder m;
  const Attributes last = {{"axes", Integers{-1}}};
  std::string x = m.input("x", {1, 4});
  x = m.add("Sub", {x, m.add("ReduceMean", {x}, last)});
  const std::string variance = m.add("ReduceMean", {m.add("Mul", {x, x})}, last);
  x = m.add("Div", {x, m.add("Sqrt", {m.add("Add", {variance, m.scalar(1e-5F)})})});
  x = m.add("Add", {m.add("Mul", {x, m.weight("scale", {4})}), m.weight("shift", {4})});
  EXPECT_EQ(names_with(Status::kTrained, m.finish({m.dense("fc", x, 4, 2)})),
            (Names{"scale", "shift", "fc.weight", "fc.bias"}));
}

TEST(PromoteParameters, LeavesTheFilterBanksOfAMagnitudeSpectrumAlone) {
  ModelBuilder m;
  const std::string x = m.input("x", {1, 1, 32});
  const auto power = [&](const std::string& name) {
    const std::string part = m.conv(name, x, {4, 1, 8});
    return m.add("Mul", {part, part});
  };
  const std::string spectrum = m.add("Sqrt", {m.add("Add", {power("real"), power("imaginary")})});
  const Model model = m.finish({m.conv("conv", spectrum, {2, 4, 3})});
  EXPECT_EQ(names_with(Status::kTrained, model), Names{"conv.weight"});
  EXPECT_EQ(verdict(model, "real.weight"), "stays: filter bank of a signal front end");
}

TEST(PromoteParameters, SeesWhatTheBranchesOfAnIfRead) {
  ModelBuilder m;
  const std::string x = m.add("Neg", {m.input("x", {1, 1, 32})});
  const auto branch = std::make_shared<const Model>(
      Model{.outputs = {{"inner"}}, .operators = {{"Identity", {x}, {"inner"}}}});
  const std::string condition = m.add("Equal", {m.add("Size", {"x"}), m.integers({32})});
  std::string y = m.add("If", {condition}, {{"then_branch", branch}, {"else_branch", branch}});
  y = m.add("Sqrt", {m.add("Pow", {m.conv("bank", y, {4, 1, 8}), m.scalar(2)})});
  const Model model = m.finish({m.conv("conv", y, {2, 4, 3})});
  EXPECT_EQ(names_with(Status::kTrained, model), Names{"conv.weight"});
  EXPECT_EQ(types_in(promote_parameters(model).promoted.model),
            "Neg Size Equal Identity Identity If Conv Pow Sqrt Conv");
}

TEST(PromoteParameters, TellsTheBiasOfOneChannelFromAScalar) {
  ModelBuilder m;
  std::string x = m.add("MatMul", {m.input("x", {1, 3}), m.weight("matrix", {3, 1})});
  x = m.add("Add", {x, m.weight("bias", {1})});
  const Model model = m.finish({m.add("Mul", {x, m.weight("gain", {1})})});
  EXPECT_EQ(verdict(model, "bias"), "trains: bias");
  EXPECT_EQ(verdict(model, "gain"), "stays: scalar");
}

TEST_F(BetweenLayers, ScalesSlopesAndPositionsTrainButBoundsAndMasksDoNot) {
  std::string y = m.add("Mul", {tokens, m.weight("layer scale", {4})});
  y = m.add("Add", {y, m.weight("positions", {1, 5, 4})});
  y = m.add("PRelu", {y, m.weight("slope", {1})});
  y = m.add("Clip", {y, m.weight("bound", {})});
  y = m.add("Mul", {y, m.constant("keep", floats({4}, {1, 0, 0, 1}))});
  y = m.add("Add", {y, m.constant("hide", floats({4}, {0, -INFINITY, 0, -1e4F}))});
  const Model model = finish(y);
  EXPECT_EQ(names_with(Status::kTrained, model),
            (Names{"first", "layer scale", "positions", "slope", "last"}));
  EXPECT_EQ(verdict(model, "bound"), "stays: clip bound");
  EXPECT_EQ(verdict(model, "hide"), "stays: mask");
}

TEST_F(BetweenLayers, ALayerNormTrainsAsTensorFlowSpellsIt) {
  const std::string mean = m.add("ReduceMean", {tokens});
  const std::string spread = m.add("ReduceL2", {m.add("Sub", {tokens, mean})});
  const std::string factor = m.add("Mul", {m.add("Reciprocal", {spread}), m.weight("gamma", {4})});
  const std::string offset = m.add("Sub", {m.weight("beta", {4}), m.add("Mul", {mean, factor})});
  const Model model = finish(m.add("Add", {m.add("Mul", {tokens, factor}), offset}));
  EXPECT_EQ(names_with(Status::kTrained, model), (Names{"first", "gamma", "beta", "last"}));
}

TEST_F(BetweenLayers, AnRmsNormTrainsAtTheEndOfTheModel) {
  const std::string inverse = m.add("Div", {m.scalar(1), m.add("ReduceL2", {tokens})});
  const std::string y = m.add("Mul", {m.weight("scale", {4}), m.add("Mul", {tokens, inverse})});
  EXPECT_EQ(verdict(m.finish({y}), "scale"), "trains: per-channel scale");
}

TEST_F(BetweenLayers, AGroupNormTrainsItsOwnScaleAndNotItsInstanceNorms) {
  std::string y = m.add("Reshape", {tokens, m.integers({0, 2, -1})});
  y = m.add("InstanceNormalization", {y, m.floats({2}, {1, 1}), m.floats({2}, {0, 0})});
  y = m.add("Mul", {m.add("Reshape", {y, m.add("Shape", {tokens})}), m.weight("scale", {5, 1})});
  y = m.add("InstanceNormalization",
            {y, m.constant("ones", floats({5}, {1, 1, 1, 1, 1})), m.weight("zeros", {5}, 0, 0)});
  EXPECT_EQ(names_with(Status::kTrained, finish(y)),
            (Names{"first", "scale", "ones", "zeros", "last"}));
}

TEST_F(BetweenLayers, AClassTokenTrainsWhenExpandedToTheInputsBatch) {
  const std::string shape = m.add("Concat", {extent_of(input, 0), m.integers({1, 4})});
  const std::string token = m.add("Expand", {m.weight("token", {1, 1, 4}), shape});
  EXPECT_EQ(verdict(finish(m.add("Concat", {token, tokens})), "token"), "trains: class token");
}

TEST_F(BetweenLayers, PositionsTrainWhenCutToTheSequencesLength) {
  const std::string cut = m.add("Slice", {m.weight("positions", {1, 9, 4}), m.integers({0}),
                                          extent_of(tokens, 1), m.integers({1})});
  EXPECT_EQ(verdict(finish(m.add("Add", {tokens, cut})), "positions"),
            "trains: position embedding");
}

TEST_F(BetweenLayers, LearnedQueriesTrainWithTheirProjection) {
  const std::string shape = m.add("Concat", {extent_of(input, 0), m.integers({1, 4})});
  const std::string queries = m.add("Expand", {m.weight("queries", {1, 1, 4}), shape});
  const std::string projected = m.add("MatMul", {queries, m.weight("projection", {4, 5})});
  EXPECT_EQ(names_with(Status::kTrained, finish(m.add("MatMul", {projected, tokens}))),
            (Names{"first", "queries", "projection", "last"}));
}

TEST_F(BetweenLayers, FloatsThatWorkOutAShapeDoNotTrain) {
  const std::string shape = m.add("Cast", {m.add("Shape", {tokens})}, {{"to", int64_t{1}}});
  const std::string larger = m.add("Mul", {shape, m.floats({3}, {1, 2, 1})});
  const std::string sizes = m.add("Cast", {larger}, {{"to", int64_t{7}}});
  EXPECT_EQ(names_with(Status::kTrained, finish(m.add("Resize", {tokens, "", "", sizes}))),
            (Names{"first", "last"}));
}

TEST_F(BetweenLayers, ARecurrentLayersInitialStateDoesNotTrain) {
  const std::string shape =
      m.add("Concat", {m.integers({1}), extent_of(tokens, 1), m.integers({4})});
  const std::string zeros = m.add("Expand", {m.floats({1, 1, 4}, {0, 0, 0, 0}), shape});
  const std::string y =
      m.add("GRU", {tokens, m.weight("w", {1, 12, 4}), m.weight("r", {1, 12, 4}), "", "", zeros});
  EXPECT_EQ(names_with(Status::kTrained, finish(y)), (Names{"first", "w", "r", "last"}));
}

TEST(PromoteParameters, SeparatesNormalisationStateThatAnExporterMerged) {
  ModelBuilder m;
  const std::string ones = m.constant("ones", floats({2}, {1, 1}));
  const std::string zeros = m.constant("zeros", floats({2}, {0, 0}));
  const std::string scale = m.add("Identity", {ones}, {}, "second.weight");
  std::string x = m.input("x", {1, 2});
  x = m.add("BatchNormalization", {x, ones, zeros, zeros, ones}, {}, "first");
  const Model model =
      m.finish({m.add("BatchNormalization", {x, scale, zeros, zeros, ones}, {}, "second")});
  EXPECT_EQ(names_with(Status::kTrained, model),
            (Names{"ones", "zeros", "second.weight", "zeros@second"}));
  EXPECT_EQ(names_with(Status::kStatistic, model),
            (Names{"zeros@first", "ones@first", "zeros@second_2", "ones@second"}));
  EXPECT_EQ(names_with(Status::kConstant, model), Names{});
}

TEST(PromoteParameters, KeepsASharedMatrixTiedAndCopiesASharedBias) {
  ModelBuilder m;
  const std::string x = m.dense("fc", m.input("x", {1, 3}), 3, 3);
  const Model model = m.finish({m.add("Gemm", {x, "fc.weight", "fc.bias"}, {}, "again")});
  EXPECT_EQ(names_with(Status::kTrained, model), (Names{"fc.weight", "fc.bias", "fc.bias@again"}));
}

TEST(PromoteParameters, KeepsTheNameAndTieOfATableWhoseShapeIsReadFirst) {
  ModelBuilder m;
  const std::string shape = m.add("Shape", {m.weight("table", {7, 3})}, {}, "shape");
  const std::string x = m.add("Gather", {"table", m.input("ids", {1}, DataType::kInt64)});
  const Model model = m.finish({m.add("Gemm", {x, "table"}, {{"transB", int64_t{1}}}), shape});
  EXPECT_EQ(names_with(Status::kTrained, model), Names{"table"});
  EXPECT_EQ(names_with(Status::kConstant, model), Names{"table@shape"});
}

TEST(PromoteParameters, DropsWhatNoOutputNeeds) {
  ModelBuilder m;
  const std::string x = m.input("x", {1, 3});
  m.dense("unused", x, 3, 2);
  const Promotion promotion = promote_parameters(m.finish({m.add("Relu", {x})}));
  EXPECT_EQ(types_in(promotion.promoted.model), "Relu");
  EXPECT_TRUE(promotion.promoted.parameters.empty());
}

TEST(PromoteParameters, SelectsByGlobsAndFreezingWins) {
  const ParameterSelection selection = {.train = {"bn*", "fc.?eight"}, .freeze = {"*bias"}};
  EXPECT_EQ(names_with(Status::kTrained, small_classifier(), selection),
            (Names{"bn.weight", "fc.weight"}));
  EXPECT_EQ(names_with(Status::kFrozen, small_classifier(), selection),
            (Names{"conv.weight", "bn.bias", "fc.bias"}));
}

TEST_F(BetweenLayers, AnExactNameOverrulesTheVerdictAndAGlobDoesNot) {
  const Model model = finish(m.add("Mul", {tokens, m.weight("gain[0]", {})}));
  EXPECT_EQ(names_with(Status::kTrained, model, {.train = {"gain[0]"}}), Names{"gain[0]"});
  EXPECT_EQ(names_with(Status::kTrained, model, {.train = {"*"}}), (Names{"first", "last"}));
}

TEST(PromoteParameters, ListsTheWeightsWhenAPatternMatchesNone) {
  EXPECT_TRUE(fails_with(ErrorKind::kInvalidArgument,
                         "\"head*\" matches no weight. The weights are: conv.weight, bn.weight",
                         [] { promote_parameters(small_classifier(), {.freeze = {"head*"}}); }));
}

}  // namespace
}  // namespace hone::core
