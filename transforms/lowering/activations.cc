// Functions of one element.

#include <algorithm>
#include <limits>

#include "transforms/lowering/context.h"
#include "transforms/lowering/operator_table.h"

namespace hone::core {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

void lower_as(Context& context, const Unary& function) {
  context.set_output(context.unary(function, context.input(0)));
}

template <UnaryFunction kFunction>
void lower_function(Context& context) {
  lower_as(context, {kFunction});
}

void lower_relu(Context& context) { lower_as(context, {UnaryFunction::kClip, 0, kInfinity}); }

void lower_clip(Context& context) {
  const float low = context.float_argument("min", 1).value_or(-kInfinity);
  const float high = context.float_argument("max", 2).value_or(kInfinity);
  // Where the bounds cross, ONNX lets the upper one win.
  lower_as(context, {UnaryFunction::kClip, std::min(low, high), high});
}

void lower_hard_sigmoid(Context& context) {
  lower_as(context, {UnaryFunction::kHardSigmoid, context.attribute("alpha", 0.2F),
                     context.attribute("beta", 0.5F)});
}

}  // namespace

std::span<const OperatorRule> activation_rules() {
  static constexpr OperatorRule kRules[] = {
      {"Clip", lower_clip, RankRule::kOfFirstInput},
      {"Exp", lower_function<UnaryFunction::kExp>, RankRule::kOfFirstInput},
      {"HardSigmoid", lower_hard_sigmoid, RankRule::kOfFirstInput},
      {"HardSwish", lower_function<UnaryFunction::kHardSwish>, RankRule::kOfFirstInput},
      {"Relu", lower_relu, RankRule::kOfFirstInput},
      {"Sigmoid", lower_function<UnaryFunction::kSigmoid>, RankRule::kOfFirstInput},
      {"Sqrt", lower_function<UnaryFunction::kSqrt>, RankRule::kOfFirstInput},
  };
  return kRules;
}

}  // namespace hone::core
