// Drives the table in kernel_cases/table.cc. To run one entry: --gtest_filter='*/depthwise_3x3'.

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cfloat>
#include <cmath>
#include <random>
#include <string>
#include <vector>

#include "graph/error.h"
#include "runtime/cpu/cpu_backend.h"
#include "tests/runtime/kernel_cases/oracle.h"
#include "tests/runtime/kernel_cases/table.h"
#include "tests/support/numbers.h"
#include "transforms/append_optimizer.h"
#include "transforms/remove_dead_nodes.h"

namespace hone::core {
namespace {

// Of a value's magnitude. Winograd strays by about 1e-5, and a dot product that misses one term of
// 10,000 by 1e-2.
constexpr double kTolerance = 1e-4;

// The objective is the sum of the result times `weights`.
struct Derivatives {
  Tensor weights;
  std::vector<ValueId> gradients;
};

Derivatives add_gradients(CaseBuilder& b, const std::vector<ValueId>& wrt) {
  if (b.loss_seed) return {b.uniform({}, 1, 1), differentiate(b.graph, {*b.loss_seed}, wrt)};
  const ValueId result = b.graph.outputs.back();
  const Tensor weights = b.uniform(b.graph.shape(result));
  return {weights, differentiate(b.graph, {{result, b.given(weights)}}, wrt)};
}

void output_gradients(CaseBuilder& b, const std::vector<ValueId>& wrt) {
  const std::vector<ValueId> gradients = add_gradients(b, wrt).gradients;
  for (size_t i = 0; i < wrt.size(); ++i) {
    if (gradients[i] == kNoValue) continue;
    b.graph.values[gradients[i]].name = "gradient of " + b.graph.values[wrt[i]].name;
    b.graph.outputs.push_back(gradients[i]);
  }
}

std::vector<ValueId> variables_with_role(const CaseBuilder& b, Role role) {
  std::vector<ValueId> found = b.variables;
  std::erase_if(found, [&](ValueId id) { return b.graph.values[id].role != role; });
  return found;
}

// As training_graph ends a step, but from optimizer state that is not zero.
void add_commit(CaseBuilder& b, const KernelCase& settings) {
  const std::vector<ValueId> weights = variables_with_role(b, Role::kState);
  const std::vector<ValueId> gradients = add_gradients(b, weights).gradients;
  std::vector<ValueId> checked = gradients;
  std::erase(checked, kNoValue);
  checked.insert(checked.end(), b.statistics.begin(), b.statistics.end());
  b.graph.outputs.push_back(b.add(SumOfSquares{}, checked));
  for (const ValueId statistic : b.statistics) {
    b.graph.add_node(Blend{0.7F, 0.4F}, {b.frozen({b.graph.shape(statistic)[1]}), statistic});
  }
  const ValueId schedule =
      b.given(Tensor::of_floats({3}, std::vector<float>{0.5F, settings.update_number, 0.8F}));
  append_optimizer(b.graph, weights, gradients, settings.optimizer, schedule);
  for (const auto& [name, id] : b.graph.states) {
    if (!b.state.contains(name)) b.state[name] = b.uniform(b.graph.shape(id), 0.01F, 0.1F);
  }
}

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

class Kernels : public testing::TestWithParam<KernelCase> {
 protected:
  // The forward graph, on the first draw of data that keeps clear of all kinks.
  static CaseBuilder forward_graph() {
    for (unsigned draw = 1; draw <= 100; ++draw) {
      CaseBuilder b(draw);
      const ValueId result = GetParam().build(b);
      b.graph.outputs.push_back(result);
      if (!Oracle(b).is_near_a_kink()) return b;
    }
    fail(ErrorKind::kInternal, "every draw comes near a kink. Make the case smaller.");
  }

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
        const std::string differences = differences_from(oracle, b.graph, run);
        ASSERT_TRUE(differences.empty())
            << GetParam().name << " on " << hwy::TargetName(target) << " with " << threads
            << " threads:\n"
            << differences << "kernels: " << listed(run.kernels) << "\n"
            << to_string(b.graph);
      }
    }
  }

  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

 private:
  static std::string listed(const std::vector<std::string>& names) {
    std::string list;
    for (const std::string& name : names) list += text(list.empty() ? "" : "; ", name);
    return list;
  }

  static std::string differences_from(const Oracle& oracle, const Graph& graph,
                                      const Execution& run) {
    std::string differences;
    const auto compare = [&](const Tensor& actual, ValueId id) {
      const testing::AssertionResult close = is_close(
          actual, oracle.value(id), kTolerance * GetParam().condition, oracle.magnitude(id));
      if (!close)
        differences += text("%", id, " ", graph.values[id].name, ": ", close.message(), "\n");
    };
    for (size_t i = 0; i < graph.outputs.size(); ++i) compare(run.outputs[i], graph.outputs[i]);
    for (const auto& [name, id] : graph.states) compare(run.state.at(name), id);
    return differences;
  }
};

TEST_P(Kernels, GradientsMatchFiniteDifferences) {
  CaseBuilder forward = forward_graph();
  CaseBuilder backward = forward;
  const auto [weights, gradients] = add_gradients(backward, backward.variables);
  const Oracle oracle(backward);
  for (size_t i = 0; i < gradients.size(); ++i) {
    ASSERT_NE(gradients[i], kNoValue);
    expect_gradient(forward, oracle.value(forward.graph.outputs.back()), weights,
                    forward.variables[i], oracle.value(gradients[i]));
  }
}

TEST_P(Kernels, CpuMatchesReferenceForward) { expect_cpu_matches_reference(forward_graph()); }

TEST_P(Kernels, CpuMatchesReferenceBackward) {
  CaseBuilder b = forward_graph();
  output_gradients(b, b.variables);
  expect_cpu_matches_reference(b);
}

// The weights come in a layout that the backend did not choose, and no filter takes a gradient.
TEST_P(Kernels, CpuMatchesReferenceWithFrozenWeights) {
  CaseBuilder b = forward_graph();
  output_gradients(b, variables_with_role(b, Role::kInput));
  expect_cpu_matches_reference(b, StateLayout::kRowMajor);
}

// No input takes a gradient, and the others stay in the backend's layouts.
TEST_P(Kernels, CpuMatchesReferenceInATrainingStep) {
  CaseBuilder b = forward_graph();
  add_commit(b, GetParam());
  expect_cpu_matches_reference(b);
}

INSTANTIATE_TEST_SUITE_P(, Kernels, testing::ValuesIn(kernel_cases()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace hone::core
