#include "formats/fingerprint.h"

#include <gtest/gtest.h>

#include <set>

namespace hone::core {
namespace {

Model scaled_product() {
  return {.inputs = {{.name = "x"}},
          .outputs = {{.name = "y"}},
          .operators = {{"Gemm", {"x", "w"}, {"y"}, {{"alpha", 2.0F}}}},
          .constants = {{"w", Tensor::of_floats({1, 2}, std::vector{1.0F, 2.0F})}},
          .opsets = {{"", 17}}};
}

TEST(Fingerprint, ChangesWithWhatTheModelComputes) {
  std::vector<Model> models(8, scaled_product());
  models[1].constants["w"] = Tensor::of_floats({1, 2}, std::vector{1.0F, 2.5F});
  models[2].constants["w"] = models[0].constants["w"].reshaped({2, 1});
  models[3].operators[0].type = "MatMul";
  models[4].operators[0].inputs = {"w", "x"};
  models[5].operators[0].inputs = {"xw", ""};
  models[6].operators[0].attributes["alpha"] = 3.0F;
  models[7].opsets[""] = 11;
  std::set<uint64_t> seen;
  for (const Model& model : models) seen.insert(fingerprint(model));
  EXPECT_EQ(seen.size(), models.size());
}

TEST(Fingerprint, IgnoresLabelsAndDeclaredShapes) {
  Model model = scaled_product();
  model.metadata = {{"author", "someone"}};
  model.operators[0].name = "fc";
  model.inputs[0].dimensions = {{.name = "batch"}, {.extent = 1}};
  EXPECT_EQ(fingerprint(model), fingerprint(scaled_product()));
}

// Another value would orphan every checkpoint on users' devices.
TEST(Fingerprint, IsThatOfFormatVersionOne) {
  EXPECT_EQ(fingerprint(scaled_product()), 9551358266172129605U);
}

}  // namespace
}  // namespace hone::core
