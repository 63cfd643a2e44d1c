// Keeps the fuzz targets in working order, where there is no libFuzzer.
#include <gtest/gtest.h>

#include "tests/fuzz/target.h"

namespace hone::fuzz {
namespace {

void expect_mutants_to_train(const Target& target) {
  constexpr int kMutants = 24;
  const std::vector<std::string> seeds = target.seeds();
  Chance chance(1);
  int trained = 0;
  for (int i = 0; i < kMutants; ++i) {
    const std::string& seed = seeds[i % seeds.size()];
    const std::string mutant = target.mutate(seed, chance);
    trained += mutant != seed && target.run(mutant) == Reach::kTrained ? 1 : 0;
  }
  EXPECT_GT(trained, 0);
}

TEST(FuzzTargets, ChangedOnnxModelsReachATrainingStep) { expect_mutants_to_train(*onnx_target()); }

TEST(FuzzTargets, ChangedCaffe2NetsReachATrainingStep) {
  expect_mutants_to_train(*caffe2_target());
}

TEST(FuzzTargets, ChangedCheckpointsReachATrainingStep) {
  expect_mutants_to_train(*checkpoint_target());
}

TEST(FuzzTargets, ChangedArraysReachATrainingStep) { expect_mutants_to_train(*npy_target()); }

TEST(FuzzTargets, ChangedShapeSpecsReachATrainingStep) {
  expect_mutants_to_train(*shape_spec_target());
}

}  // namespace
}  // namespace hone::fuzz
