#include "transforms/append_optimizer.h"

#include <algorithm>
#include <array>
#include <utility>

#include "transforms/lowering/compose.h"

namespace hone::core {
namespace {

constexpr const char* kGradient = "hone/grad/";
constexpr const char* kVelocity = "hone/momentum_buffer/";
constexpr const char* kMean = "hone/exp_avg/";
constexpr const char* kMeanSquare = "hone/exp_avg_sq/";

}  // namespace

bool is_slot_name(std::string_view name) {
  return std::ranges::any_of(std::array{kGradient, kVelocity, kMean, kMeanSquare},
                             [&](const char* prefix) { return name.starts_with(prefix); });
}

std::string gradient_name(const std::string& parameter) { return kGradient + parameter; }

std::vector<std::string> slot_names(const Optimizer& optimizer, const std::string& parameter) {
  std::vector<std::string> names;
  if (optimizer.moments() == 1) names = {kVelocity + parameter};
  if (optimizer.moments() == 2) names = {kMean + parameter, kMeanSquare + parameter};
  if (optimizer.keeps_gradient) names.push_back(gradient_name(parameter));
  return names;
}

void append_optimizer(Graph& graph, const ValueIds& parameters, const ValueIds& gradients,
                      const Optimizer& optimizer, ValueId schedule) {
  ValueIds inputs = {schedule};
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (gradients.at(i) == kNoValue) continue;
    inputs.push_back(parameters[i]);
    inputs.push_back(gradients[i]);
    for (const std::string& name : slot_names(optimizer, graph.values[parameters[i]].name)) {
      inputs.push_back(graph.add_state(name, graph.shape(parameters[i])));
    }
  }
  Origin origin = std::exchange(graph.origin, "optimizer");
  graph.add_node(Update{optimizer}, std::move(inputs));
  graph.origin = std::move(origin);
}

void accumulate_gradients(Graph& graph, const ValueIds& parameters, ValueIds& gradients) {
  using enum BinaryFunction;
  Builder builder(graph);
  const Operand keep = builder.operand(graph.add_input("keep", {}));
  const Operand take = builder.operand(graph.add_input("take", {}));
  for (size_t i = 0; i < parameters.size(); ++i) {
    const ValueId kept = graph.add_state(gradient_name(graph.values[parameters[i]].name),
                                         graph.shape(parameters[i]));
    Operand mean = builder.binary(kMultiply, builder.operand(kept), keep);
    if (gradients[i] != kNoValue) {
      mean = builder.binary(kAdd, mean,
                            builder.binary(kMultiply, builder.operand(gradients[i]), take));
    }
    gradients[i] = builder.value(mean);
  }
}

ValueId clipping_schedule(Graph& graph, ValueId schedule, ValueId norm, float limit) {
  constexpr float kGuard = 1e-6F;  // clip_grad_norm_'s
  Builder builder(graph);
  const Operand guarded = builder.affine(builder.operand(norm), 1, kGuard);
  const Operand ratio = builder.binary(BinaryFunction::kDivide, builder.scalar(limit), guarded);
  const Operand factor = builder.reshape(clipped(builder, ratio, 0, 1), {1});
  const Operand rest = sliced(builder, builder.operand(schedule), 0, 0, 2);
  return builder.value(builder.apply(Concat{0}, {rest, factor}));
}

ValueId scaled_schedule(Graph& graph, ValueId schedule, float factor) {
  if (factor == 1) return schedule;
  const ValueId factors =
      graph.add_constant(Tensor::of_floats({3}, std::vector{factor, 1.0F, 1.0F}));
  return graph.add(Binary{BinaryFunction::kMultiply}, {schedule, factors});
}

ValueId delayed_schedule(Graph& graph, ValueId schedule, ValueId delays, int64_t index) {
  Builder builder(graph);
  const Operand delay =
      padded(builder, sliced(builder, builder.operand(delays), 0, index, 1), 0, 1, 1);
  const Operand delayed =
      builder.binary(BinaryFunction::kSubtract, builder.operand(schedule), delay);
  return builder.value(clipped(builder, delayed, 0, kUnbounded));
}

}  // namespace hone::core
