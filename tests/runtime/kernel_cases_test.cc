// Drives the table in kernel_cases/. To run one entry: --gtest_filter='*/depthwise_3x3'.

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cfloat>
#include <cmath>
#include <random>
#include <string>
#include <vector>

#include "graph/error.h"
#include "runtime/cpu/cpu_backend.h"
#include "tests/runtime/kernel_cases/trials.h"
#include "tests/support/numbers.h"
#include "transforms/remove_dead_nodes.h"

namespace hone::core {
namespace {

Tensor& data_of(CaseBuilder& b, ValueId variable) {
  for (size_t i = 0; i < b.inputs.size(); ++i) {
    if (b.graph.inputs[i] == variable) return b.inputs[i];
  }
  return b.state.at(b.graph.values[variable].name);
}

Tensor plus(const Tensor& x, float factor, const Tensor& direction) {
  std::vector<float> sum = x.to_floats();
  const float* step = direction.floats().data();
  for (float& element : sum) element += factor * *step++;
  return Tensor::of_floats(x.shape(), sum);
}

std::vector<float> result_with(CaseBuilder forward, ValueId variable, const Tensor& data) {
  data_of(forward, variable) = data;
  return execute(forward.graph, forward.inputs, forward.state).outputs.back().to_floats();
}

// Compares the objective's change along a random direction with the gradient's prediction of it.
// What kinks and curvature add to the central difference is bounded by the second difference.
void expect_gradient(CaseBuilder& forward, const Tensor& result, const Tensor& weights,
                     ValueId variable, const Tensor& gradient) {
  constexpr float kStep = 1e-3F;
  const Tensor x = data_of(forward, variable);
  std::minstd_rand random(1000 + variable);  // unrelated to `weights`
  const Tensor direction = uniform_tensor(x.shape(), -1.7F, 1.7F, random);
  const float step = kStep * std::min(static_cast<float>(root_mean_square(x)), 1.0F);
  const Tensor above = plus(x, step, direction);
  const Tensor below = plus(x, -step, direction);

  double predicted = 0;
  const std::vector<float> distance = plus(above, -1, below).to_floats();
  const float* slope = gradient.floats().data();
  for (const double along : distance) predicted += along * *slope++;

  const std::vector<float> high = result_with(forward, variable, above);
  const std::vector<float> low = result_with(forward, variable, below);
  const std::span<const float> middle = result.floats();
  const std::span<const float> weight = weights.floats();
  double measured = 0;
  double variance = 0;
  for (size_t i = 0; i < high.size(); ++i) {
    const double change = double{high[i]} - low[i];
    const double error = std::abs(double{high[i]} - 2.0 * middle[i] + low[i]) +
                         kStep * std::abs(change) + 2 * FLT_EPSILON * std::abs(middle[i]);
    measured += weight[i] * change;
    variance += std::pow(weight[i] * error, 2);
  }
  // The least that can be asked where the terms of the gradient cancel.
  const double floor = 4 * FLT_EPSILON * std::sqrt(high.size());
  EXPECT_NEAR(predicted, measured, 4 * std::sqrt(variance) + floor)
      << "for " << forward.graph.values[variable].name << " of\n"
      << to_string(forward.graph);
}

std::string listed(const std::vector<std::string>& names) {
  std::string list;
  for (const std::string& name : names) list += text(list.empty() ? "" : "; ", name);
  return list;
}

class Kernels : public testing::TestWithParam<KernelCase> {
 protected:
  static void expect_cpu_matches_reference(
      CaseBuilder b, StateLayout state_layout = StateLayout::kChosenByBackend) {
    remove_dead_nodes(b.graph);
    const Oracle oracle(b);
    const std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
    ASSERT_FALSE(targets.empty());
    for (const int64_t target : targets) {
      hwy::SetSupportedTargetsForTest(target);
      for (const int threads : {1, 3}) {
        const Execution run =
            execute(*make_cpu_backend(threads), b.graph, b.inputs, b.state, state_layout);
        const std::string differences = differences_from(GetParam(), oracle, b.graph, run);
        ASSERT_TRUE(differences.empty())
            << GetParam().name << " on " << hwy::TargetName(target) << " with " << threads
            << " threads:\n"
            << differences << "kernels: " << listed(run.kernels) << "\n"
            << to_string(b.graph);
      }
    }
  }

  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

TEST_P(Kernels, GradientsMatchFiniteDifferences) {
  CaseBuilder forward = forward_graph(GetParam());
  CaseBuilder backward = forward;
  const auto [weights, gradients] = add_gradients(backward, backward.variables);
  const Oracle oracle(backward);
  for (size_t i = 0; i < gradients.size(); ++i) {
    ASSERT_NE(gradients[i], kNoValue);
    expect_gradient(forward, oracle.value(forward.graph.outputs.back()), weights,
                    forward.variables[i], oracle.value(gradients[i]));
  }
}

TEST_P(Kernels, CpuMatchesReferenceForward) {
  expect_cpu_matches_reference(forward_graph(GetParam()));
}

TEST_P(Kernels, CpuMatchesReferenceBackward) {
  CaseBuilder b = forward_graph(GetParam());
  output_gradients(b, b.variables);
  expect_cpu_matches_reference(b);
}

// The weights come in a layout that the backend did not choose, and no filter takes a gradient.
TEST_P(Kernels, CpuMatchesReferenceWithFrozenWeights) {
  CaseBuilder b = forward_graph(GetParam());
  output_gradients(b, variables_with_role(b, Role::kInput));
  expect_cpu_matches_reference(b, StateLayout::kRowMajor);
}

// No input takes a gradient, and the others stay in the backend's layouts.
TEST_P(Kernels, CpuMatchesReferenceInATrainingStep) {
  CaseBuilder b = forward_graph(GetParam());
  add_commit(b, GetParam());
  expect_cpu_matches_reference(b);
}

INSTANTIATE_TEST_SUITE_P(, Kernels, testing::ValuesIn(kernel_cases()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace hone::core
