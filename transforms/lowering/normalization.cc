// Batch norm and softmax.

#include "transforms/lowering/image.h"
#include "transforms/lowering/operator_table.h"
#include "transforms/use_batch_statistics.h"

namespace hone::core {
namespace {

// The operands of a BatchNormalization: an image, and four of [1, C, 1, 1].
struct BatchNormLayer {
  Operand x;
  Operand scale;
  Operand shift;
  Operand mean;
  Operand variance;
  float epsilon;

  [[nodiscard]] int64_t values_per_channel() const { return x.shape[0] * x.shape[2] * x.shape[3]; }
};

Operand on_running_statistics(Context& context, const BatchNormLayer& layer) {
  using enum BinaryFunction;
  const Operand spread =
      context.unary({UnaryFunction::kSqrt}, context.affine(layer.variance, 1, layer.epsilon));
  const Operand factor = context.binary(kDivide, layer.scale, spread);
  const Operand offset =
      context.binary(kSubtract, layer.shift, context.binary(kMultiply, layer.mean, factor));
  return context.binary(kAdd, context.binary(kMultiply, layer.x, factor), offset);
}

Operand on_batch_statistics(Context& context, const BatchNormLayer& layer) {
  const std::vector<Operand> results =
      context.apply_all(BatchNorm{layer.epsilon}, {layer.x, layer.scale, layer.shift});
  const float momentum = context.attribute("momentum", 0.9F);
  const auto count = static_cast<float>(layer.values_per_channel());
  const float correction = context.flag(kBiasedVarianceAttribute) ? 1 : count / (count - 1);
  context.follow(layer.mean, results[1], {momentum, 1 - momentum});
  context.follow(layer.variance, results[2], {momentum, (1 - momentum) * correction});
  return results[0];
}

void lower_batch_norm(Context& context) {
  if (context.flag("training_mode")) {
    fail(ErrorKind::kUnsupported, "it was exported in training mode. Export it for inference");
  }
  const Operand x = context.input(0);
  const Operand image = as_image(context, x);
  const auto vector = [&](size_t index) {
    return per_channel(context, context.input(index), image.shape[1]);
  };
  const BatchNormLayer layer = {image,     vector(1), vector(2),
                                vector(3), vector(4), context.attribute("epsilon", 1e-5F)};
  const bool by_batch = context.flag(kBatchStatisticsAttribute) && layer.values_per_channel() > 1;
  const Operand y =
      by_batch ? on_batch_statistics(context, layer) : on_running_statistics(context, layer);
  context.set_output(from_image(context, y, x.rank()));
}

template <bool kLogarithm>
void lower_softmax(Context& context) {
  // Before opset 13 the softmax spans all axes from `axis` on.
  const bool flattens = context.opset() < 13;
  const Operand x = context.input(0);
  const int axis = resolve_axis(context.attribute<int64_t>("axis", flattens ? 1 : -1), x.rank());
  Shape shape = x.shape;
  if (flattens) {
    shape[axis] = element_count(std::span(x.shape).subspan(axis));
    shape.resize(axis + 1);
  }
  const Operand logits = context.reshape(x, std::move(shape));
  context.forbid_batch_on(logits, {axis});
  context.set_output(context.reshape(context.apply(Softmax{axis, kLogarithm}, {logits}), x.shape));
}

}  // namespace

std::span<const OperatorRule> normalization_rules() {
  static constexpr OperatorRule kRules[] = {
      {"BatchNormalization", lower_batch_norm, RankRule::kOfFirstInput},
      {"LogSoftmax", lower_softmax<true>, RankRule::kOfFirstInput},
      {"Softmax", lower_softmax<false>, RankRule::kOfFirstInput},
  };
  return kRules;
}

}  // namespace hone::core
