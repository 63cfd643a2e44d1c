#include "tests/runtime/kernel_cases/trials.h"

#include "graph/error.h"
#include "tests/support/numbers.h"
#include "transforms/append_optimizer.h"

namespace hone::core {
namespace {

// Of a value's magnitude. Winograd strays by about 1e-5, and a dot product that misses one term of
// 10,000 by 1e-2.
constexpr double kTolerance = 1e-4;

}  // namespace

CaseBuilder forward_graph(const KernelCase& entry) {
  for (unsigned draw = 1; draw <= 100; ++draw) {
    CaseBuilder b(draw);
    const ValueId result = entry.build(b);
    b.graph.outputs.push_back(result);
    if (!Oracle(b).is_near_a_kink()) return b;
  }
  fail(ErrorKind::kInternal, "every draw comes near a kink. Make the case smaller.");
}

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

std::string differences_from(const KernelCase& entry, const Oracle& oracle, const Graph& graph,
                             const Execution& run) {
  std::string differences;
  const auto compare = [&](const Tensor& actual, ValueId id) {
    const testing::AssertionResult close =
        is_close(actual, oracle.value(id), kTolerance * entry.condition, oracle.magnitude(id));
    if (!close)
      differences += text("%", id, " ", graph.values[id].name, ": ", close.message(), "\n");
  };
  for (size_t i = 0; i < graph.outputs.size(); ++i) compare(run.outputs[i], graph.outputs[i]);
  for (const auto& [name, id] : graph.states) compare(run.state.at(name), id);
  return differences;
}

}  // namespace hone::core
