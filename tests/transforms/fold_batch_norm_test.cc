// Folding, as inference and export use it. Each test compares numbers before and after.

#include "transforms/fold_batch_norm.h"

#include <gtest/gtest.h>

#include "tests/support/model_builder.h"
#include "tests/support/numbers.h"
#include "tests/transforms/run_model.h"
#include "transforms/pipelines.h"

namespace hone::core {
namespace {

// The exported model's operators, once it and the inference graph have given the source's outputs.
std::string folded(const Model& model, const Shape& shape) {
  const auto [promoted, weights] = promote_parameters(model);
  const Model exported = exported_model(promoted, weights, ExportedBatchNorm::kFolded, evaluate);
  const std::vector<Tensor> inputs = {sample(shape)};
  const std::vector<Tensor> before = run_model(model, inputs);
  for (const std::vector<Tensor>& after :
       {run_model(exported, inputs),
        execute(inference_graph(promoted, std::vector<Shape>{shape}), inputs, weights).outputs}) {
    for (size_t i = 0; i < before.size(); ++i) EXPECT_TRUE(is_close(after.at(i), before[i]));
  }
  return types_in(exported);
}

class FoldBatchNorm : public testing::Test {
 protected:
  std::string input(const Shape& shape) {
    shape_ = shape;
    return m.input("x", shape);
  }
  std::string fold(const std::vector<std::string>& outputs) {
    return folded(m.finish(outputs), shape_);
  }

  ModelBuilder m;

 private:
  Shape shape_;
};

TEST_F(FoldBatchNorm, GoesIntoConvolutionsWithAndWithoutABias) {
  std::string x = m.batch_norm("a", m.conv("first", input({2, 3, 5, 5}), {4, 3, 3, 3}), 4);
  x = m.conv("grouped", x, {6, 2, 1, 1}, {{"group", int64_t{2}}}, true);
  EXPECT_EQ(fold({m.batch_norm("b", x, 6)}), "Conv Conv");
}

TEST_F(FoldBatchNorm, GoesIntoAOneDimensionalConvolution) {
  EXPECT_EQ(fold({m.batch_norm("bn", m.conv("conv", input({2, 3, 7}), {4, 3, 3}), 4)}), "Conv");
}

TEST_F(FoldBatchNorm, GoesIntoMatrixProductsOfEitherOrientation) {
  std::string x = m.batch_norm("a", m.dense("fc", input({2, 3}), 3, 3), 3);
  x = m.add("Gemm", {x, m.weight("w", {3, 3}), m.weight("c", {1, 3})},
            {{"alpha", 0.5F}, {"beta", -2.0F}});
  x = m.add("MatMul", {m.batch_norm("b", x, 3), m.weight("v", {3, 4})});
  EXPECT_EQ(fold({m.batch_norm("c_norm", x, 4)}), "Gemm Gemm Gemm");
}

TEST_F(FoldBatchNorm, CrossesABiasSpelledAsAdd) {
  const std::string x = m.conv("conv", input({2, 3, 4, 4}), {4, 3, 1, 1});
  EXPECT_EQ(fold({m.batch_norm("bn", m.add("Add", {m.weight("bias", {4, 1, 1}), x}), 4)}),
            "Conv Add");
}

TEST_F(FoldBatchNorm, KeepsConvOutputThatHasASecondReader) {
  const std::string x = m.conv("conv", input({2, 3, 4, 4}), {4, 3, 1, 1});
  EXPECT_EQ(fold({m.add("Sub", {m.batch_norm("bn", x, 4), x})}), "Conv Mul Add Sub");
}

TEST_F(FoldBatchNorm, KeepsConvOutputThatIsAnOutputOfTheModel) {
  const std::string x = m.conv("conv", input({2, 3, 4, 4}), {4, 3, 1, 1});
  EXPECT_EQ(fold({m.batch_norm("bn", x, 4), x}), "Conv Mul Add");
}

TEST_F(FoldBatchNorm, LeavesTheOtherUserOfASharedFilterAlone) {
  const std::string x = m.batch_norm("bn", m.conv("conv", input({2, 3, 4, 4}), {3, 3, 1, 1}), 3);
  EXPECT_EQ(fold({m.add("Conv", {x, "conv.weight"})}), "Conv Conv");
}

TEST_F(FoldBatchNorm, IsAScaleAndShiftWhereNoLayerIsRightBeforeIt) {
  std::string x = m.conv("conv", m.batch_norm("a", input({2, 3, 4}), 3), {4, 3, 1});
  x = m.batch_norm("b", m.add("Relu", {x}), 4);
  EXPECT_EQ(fold({x}), "Mul Add Conv Relu Mul Add");
}

TEST_F(FoldBatchNorm, StaysOutOfAProductWhoseColumnsAreNotTheChannels) {
  const std::string x = m.add("MatMul", {input({2, 4, 3}), m.weight("w", {3, 4})});
  EXPECT_EQ(fold({m.batch_norm("bn", x, 4)}), "MatMul Mul Add");
}

TEST_F(FoldBatchNorm, UsesTheLayersEpsilon) {
  Model model = m.finish({m.batch_norm("bn", m.conv("conv", input({1, 1, 2}), {2, 1, 1}), 2)});
  model.operators.back().attributes["epsilon"] = 0.5F;
  EXPECT_EQ(folded(model, {1, 1, 2}), "Conv");
}

TEST_F(FoldBatchNorm, IsKeptWhereTheRankIsUnknown) {
  Model model = m.finish({m.batch_norm("bn", input({2, 3}), 3)});
  model.inputs[0].dimensions.reset();
  EXPECT_EQ(folded(model, {2, 3}), "BatchNormalization");
}

TEST_F(FoldBatchNorm, WritesNoBroadcastThatAnOldOpsetLacks) {
  const std::string x = m.conv("conv", m.batch_norm("a", input({2, 3, 2, 2}), 3), {4, 3, 1, 1});
  Model model = m.finish({m.batch_norm("b", x, 4)});
  model.opsets[""] = 6;
  EXPECT_EQ(folded(model, {2, 3, 2, 2}), "BatchNormalization Conv");
}

TEST(Export, HoldsTheWeightsGivenUnderTheSourcesNames) {
  Model source = small_classifier();
  auto [promoted, weights] = promote_parameters(source);
  for (const char* name : {"conv.weight", "bn.running_mean"}) {
    source.constants[name] = weights[name] = sample(weights[name].shape());
  }
  const std::vector<Tensor> inputs = {sample({3, 1, 6, 6})};
  for (const auto batch_norm : {ExportedBatchNorm::kFolded, ExportedBatchNorm::kKept}) {
    const Model exported = exported_model(promoted, weights, batch_norm, evaluate);
    EXPECT_TRUE(is_close(run_model(exported, inputs)[0], run_model(source, inputs)[0]));
    EXPECT_EQ(exported.inputs[0].name, "input");
    EXPECT_EQ(exported.outputs[0].name, "fc");
    EXPECT_EQ(exported.opsets, source.opsets);
  }
}

TEST(Export, WithBatchNormKeptIsTheSourceAgain) {
  const auto [promoted, weights] = promote_parameters(small_classifier());
  EXPECT_EQ(to_string(exported_model(promoted, weights, ExportedBatchNorm::kKept, evaluate)),
            to_string(small_classifier()));
}

TEST(Export, DropsWhatFoldingReplaced) {
  const auto [promoted, weights] = promote_parameters(small_classifier());
  const Model exported = exported_model(promoted, weights, ExportedBatchNorm::kFolded, evaluate);
  EXPECT_EQ(types_in(exported), "Conv Relu MaxPool Flatten Gemm");
  EXPECT_EQ(exported.constants.size(), 4);
}

}  // namespace
}  // namespace hone::core
