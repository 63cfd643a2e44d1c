// Functions of one element.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "transforms/lowering/compose.h"
#include "transforms/lowering/operator_table.h"
#include "transforms/use_dropout.h"

namespace hone::core {
namespace {

void lower_as(Context& context, const Unary& function) {
  context.set_output(context.unary(function, context.input(0)));
}

template <UnaryFunction kFunction>
void lower_function(Context& context) {
  lower_as(context, {kFunction});
}

template <Operand (*kFunction)(Builder&, const Operand&)>
void lower_composed(Context& context) {
  context.set_output(kFunction(context, context.input(0)));
}

void lower_relu(Context& context) { lower_as(context, {UnaryFunction::kClip, 0, kUnbounded}); }

// Where the bounds cross, ONNX lets the upper one win.
void lower_clip(Context& context) {
  const Operand x = context.input(0);
  const auto bound = [&](const char* name, size_t index, float fallback) {
    if (!context.has_input(index)) return context.scalar(context.attribute(name, fallback));
    return context.reshape(context.input(index), {});
  };
  const Operand low = bound("min", 1, -kUnbounded);
  const Operand high = bound("max", 2, kUnbounded);
  const std::optional<float> known_low = context.known_scalar(low);
  const std::optional<float> known_high = context.known_scalar(high);
  context.set_output(known_low && known_high
                         ? clipped(context, x, std::min(*known_low, *known_high), *known_high)
                         : minimum(context, maximum(context, x, low), high));
}

void lower_hard_sigmoid(Context& context) {
  lower_as(context, {UnaryFunction::kHardSigmoid, context.attribute("alpha", 0.2F),
                     context.attribute("beta", 0.5F)});
}

void lower_leaky_relu(Context& context) {
  lower_as(context, {UnaryFunction::kLeakyRelu, context.attribute("alpha", 0.01F)});
}

void lower_prelu(Context& context) {
  const Operand x = context.input(0);
  Operand slope = context.input(1);
  // Before opset 7 there is no broadcasting, and a vector holds a slope for each channel.
  while (context.opset() < 7 && slope.rank() + 1 < x.rank()) slope = with_axis(slope, slope.rank());
  const Operand below =
      context.binary(BinaryFunction::kMultiply, clipped(context, x, -kUnbounded, 0), slope);
  context.set_output(
      context.binary(BinaryFunction::kAdd, clipped(context, x, 0, kUnbounded), below));
}

void lower_elu(Context& context) {
  lower_as(context, {UnaryFunction::kElu, context.attribute("alpha", 1.0F)});
}

void lower_selu(Context& context) {
  const Unary elu = {UnaryFunction::kElu, context.attribute("alpha", 1.67326319F)};
  context.set_output(context.affine(context.unary(elu, context.input(0)),
                                    context.attribute("gamma", 1.05070102F)));
}

void lower_gelu(Context& context) {
  if (context.attribute<std::string>("approximate", "none") != "tanh") {
    return lower_as(context, {UnaryFunction::kGelu});
  }
  // (1 + tanh(u)) / 2 = sigmoid(2 u), with u = sqrt(2 / pi) * (x + 0.044715 x^3)
  constexpr float kFactor = 2 * std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
  const Operand x = context.input(0);
  const auto times_x = [&](const Operand& y) {
    return context.binary(BinaryFunction::kMultiply, x, y);
  };
  const Operand twice_u = times_x(context.affine(times_x(x), 0.044715F * kFactor, kFactor));
  context.set_output(times_x(context.unary({UnaryFunction::kSigmoid}, twice_u)));
}

Operand mish(Builder& builder, const Operand& x) {
  const Operand gate =
      builder.unary({UnaryFunction::kTanh}, builder.unary({UnaryFunction::kSoftplus}, x));
  return builder.binary(BinaryFunction::kMultiply, x, gate);
}

Operand softsign(Builder& builder, const Operand& x) {
  return builder.binary(BinaryFunction::kDivide, x, builder.affine(magnitude(builder, x), 1, 1));
}

Operand reciprocal(Builder& builder, const Operand& x) {
  return builder.binary(BinaryFunction::kDivide, builder.scalar(1), x);
}

Operand rounded_up(Builder& builder, const Operand& x) {
  return negated(builder, builder.unary({UnaryFunction::kFloor}, negated(builder, x)));
}

Operand sign(Builder& builder, const Operand& x) {
  const Operand zero = builder.scalar(0);
  return as_type(
      builder.binary(BinaryFunction::kSubtract, builder.binary(BinaryFunction::kLess, zero, x),
                     builder.binary(BinaryFunction::kLess, x, zero)),
      x.type);
}

// The mode is the step's, whatever the file's `training_mode` says.
void lower_dropout(Context& context) {
  const Operand x = context.input(0);
  const float ratio =
      context.flag(kLiveDropoutAttribute) ? context.float_argument("ratio", 1).value_or(0.5F) : 0;
  Operand y = x;
  Operand mask = context.output_is_read(1) ? expanded(context, context.scalar(1), x.shape) : x;
  if (ratio != 0) {
    const Operand key = context.random_key();
    const auto stream = static_cast<uint32_t>(context.attribute<int64_t>(kLiveDropoutAttribute, 0));
    y = context.apply(Dropout{ratio, stream}, {x, key});
    mask = clipped(context, context.apply(Dropout{ratio, stream}, {mask, key}), 0, 1);
  }
  mask.batch = x.batch;
  context.set_output(y);
  context.set_output(as_type(mask, context.opset() < 10 ? x.type : DataType::kBool), 1);
}

}  // namespace

std::span<const OperatorRule> activation_rules() {
  static constexpr OperatorRule kRules[] = {
      {"Abs", lower_composed<magnitude>, RankRule::kOfFirstInput},
      {"Ceil", lower_composed<rounded_up>, RankRule::kOfFirstInput},
      {"Clip", lower_clip, RankRule::kOfFirstInput},
      {"Cos", lower_function<UnaryFunction::kCos>, RankRule::kOfFirstInput},
      {"Dropout", lower_dropout, RankRule::kOfFirstInput},
      {"Elu", lower_elu, RankRule::kOfFirstInput},
      {"Erf", lower_function<UnaryFunction::kErf>, RankRule::kOfFirstInput},
      {"Exp", lower_function<UnaryFunction::kExp>, RankRule::kOfFirstInput},
      {"Floor", lower_function<UnaryFunction::kFloor>, RankRule::kOfFirstInput},
      {"Gelu", lower_gelu, RankRule::kOfFirstInput},
      {"HardSigmoid", lower_hard_sigmoid, RankRule::kOfFirstInput},
      {"HardSwish", lower_function<UnaryFunction::kHardSwish>, RankRule::kOfFirstInput},
      {"LeakyRelu", lower_leaky_relu, RankRule::kOfFirstInput},
      {"Log", lower_function<UnaryFunction::kLog>, RankRule::kOfFirstInput},
      {"Mish", lower_composed<mish>, RankRule::kOfFirstInput},
      {"Neg", lower_composed<negated>, RankRule::kOfFirstInput},
      {"PRelu", lower_prelu, RankRule::kOfFirstInput},
      {"Reciprocal", lower_composed<reciprocal>, RankRule::kOfFirstInput},
      {"Relu", lower_relu, RankRule::kOfFirstInput},
      {"Selu", lower_selu, RankRule::kOfFirstInput},
      {"Sigmoid", lower_function<UnaryFunction::kSigmoid>, RankRule::kOfFirstInput},
      {"Sign", lower_composed<sign>, RankRule::kOfFirstInput},
      {"Sin", lower_function<UnaryFunction::kSin>, RankRule::kOfFirstInput},
      {"Softplus", lower_function<UnaryFunction::kSoftplus>, RankRule::kOfFirstInput},
      {"Softsign", lower_composed<softsign>, RankRule::kOfFirstInput},
      {"Sqrt", lower_function<UnaryFunction::kSqrt>, RankRule::kOfFirstInput},
      {"Tanh", lower_function<UnaryFunction::kTanh>, RankRule::kOfFirstInput},
  };
  return kRules;
}

}  // namespace hone::core
