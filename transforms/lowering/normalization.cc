// The normalisations, and softmax.

#include <algorithm>

#include "transforms/lowering/compose.h"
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

// Keras spells a layer norm so: each token is a channel, with statistics that the model computes.
Operand on_computed_statistics(Context& context, const Operand& x) {
  const auto vector = [&](size_t index) {
    Operand values = context.input(index);
    while (values.rank() + 1 < x.rank()) values = with_axis(values, values.rank());
    return values;
  };
  return on_running_statistics(context, {x, vector(1), vector(2), vector(3), vector(4),
                                         context.attribute("epsilon", 1e-5F)});
}

void lower_batch_norm(Context& context) {
  if (context.flag("training_mode")) {
    fail(ErrorKind::kUnsupported, "it was exported in training mode. Export it for inference");
  }
  const Operand x = context.input(0);
  if (context.input(3).varies) return context.set_output(on_computed_statistics(context, x));
  const Operand image = as_image(context, x.rank() > 4 ? merged(context, x, 3, x.rank()) : x);
  const auto vector = [&](size_t index) {
    return per_channel(context, context.input(index), image.shape[1]);
  };
  const BatchNormLayer layer = {image,     vector(1), vector(2),
                                vector(3), vector(4), context.attribute("epsilon", 1e-5F)};
  const bool by_batch = context.flag(kBatchStatisticsAttribute) && layer.values_per_channel() > 1;
  const Operand y =
      by_batch ? on_batch_statistics(context, layer) : on_running_statistics(context, layer);
  context.set_output(context.reshape(y, x.shape));
}

// x times input 1, plus input 2 if there is one.
Operand scaled_and_shifted(Context& context, const Operand& x) {
  const Operand y = context.binary(BinaryFunction::kMultiply, x, context.input(1));
  return context.has_input(2) ? context.binary(BinaryFunction::kAdd, y, context.input(2)) : y;
}

Operand mean_from(Builder& builder, const Operand& x, int first) {
  const auto count = static_cast<float>(extent_between(x.shape, first, x.rank()));
  return builder.sum(x, axes_between(first, x.rank()), 1 / count);
}

// 1 / sqrt(epsilon + the mean of the squares), over the axes from `first` on.
Operand inverse_rms(Builder& builder, const Operand& x, int first, float epsilon) {
  const Operand squares =
      mean_from(builder, builder.binary(BinaryFunction::kMultiply, x, x), first);
  return builder.binary(BinaryFunction::kDivide, builder.scalar(1),
                        builder.unary({UnaryFunction::kSqrt}, builder.affine(squares, 1, epsilon)));
}

void lower_layer_norm(Context& context) {
  const Operand x = context.input(0);
  const int axis = resolve_axis(context.attribute<int64_t>("axis", -1), x.rank());
  const float epsilon = context.attribute("epsilon", 1e-5F);
  context.set_output(scaled_and_shifted(context, normalized(context, x, axis, x.rank(), epsilon)));
  if (context.op().outputs.size() == 1) return;
  const Operand mean = mean_from(context, x, axis);
  context.set_output(mean, 1);
  context.set_output(
      inverse_rms(context, context.binary(BinaryFunction::kSubtract, x, mean), axis, epsilon), 2);
}

void lower_rms_norm(Context& context) {
  const Operand x = context.input(0);
  const int axis = resolve_axis(context.attribute<int64_t>("axis", -1), x.rank());
  const Operand factor = inverse_rms(context, x, axis, context.attribute("epsilon", 1e-5F));
  context.set_output(
      scaled_and_shifted(context, context.binary(BinaryFunction::kMultiply, x, factor)));
}

int64_t channels_of(const Operand& x) {
  if (x.rank() < 2) fail(ErrorKind::kInvalidArgument, to_string(x.shape), " has no channels");
  return x.shape[1];
}

// Few channels would be mostly padding in the blocks that GroupNorm works on.
Operand normalized_in_groups(Context& context, const Operand& image, int64_t groups) {
  const float epsilon = context.attribute("epsilon", 1e-5F);
  const Shape& shape = image.shape;
  if (shape[1] >= kBlock / 2) return context.apply(GroupNorm{groups, epsilon}, {image});
  const Operand grouped =
      context.reshape(image, {shape[0], groups, shape[1] / groups, shape[2] * shape[3]});
  return context.reshape(normalized(context, grouped, 2, 4, epsilon), shape);
}

// PyTorch exports a group norm as an instance norm of ones and zeros, on an image whose groups have
// been reshaped into channels. This works on the image beneath.
void lower_in_groups(Context& context, int64_t groups) {
  const Operand x = context.input(0);
  const int64_t channels = channels_of(x);
  if (groups < 1 || channels % groups != 0) {
    fail(ErrorKind::kInvalidArgument, channels, " channels do not divide into ", groups, " groups");
  }
  context.forbid_batch_on(x, axes_between(1, x.rank()));
  Shape image = context.graph().shape(x.stored);
  if (x.size() == 0 || image.size() != 4 || image[0] != x.shape[0] || image[1] % channels != 0)
    image = {x.shape[0], channels, 1, extent_between(x.shape, 2, x.rank())};
  Operand y = normalized_in_groups(context, context.reshape(x, image), groups);
  const auto combine = [&](BinaryFunction function, size_t input, float neutral) {
    if (!context.has_input(input)) return;
    const Operand vector = context.input(input);
    // Opset 18 has one value for each group.
    const int64_t count = vector.shape == Shape{groups} ? groups : channels;
    const Operand column = context.reshape(per_channel(context, vector, count), {count, 1});
    const std::optional<Tensor> known = context.find_known(vector);
    if (known && std::ranges::count(known->floats(), neutral) == count) return;
    const Operand repeated =
        expanded(context, column, {count, image[1] / std::max<int64_t>(count, 1)});
    y = context.binary(function, y, context.reshape(repeated, {1, image[1], 1, 1}));
  };
  combine(BinaryFunction::kMultiply, 1, 1);
  combine(BinaryFunction::kAdd, 2, 0);
  context.set_output(context.reshape(y, x.shape));
}

void lower_group_norm(Context& context) {
  lower_in_groups(context, context.attribute<int64_t>("num_groups", 0));
}

void lower_instance_norm(Context& context) {
  lower_in_groups(context, channels_of(context.input(0)));
}

void lower_lrn(Context& context) {
  using enum BinaryFunction;
  const Operand x = context.input(0);
  const int64_t channels = channels_of(x);
  const auto size = context.attribute<int64_t>("size", 0);
  if (size < 1) fail(ErrorKind::kBadFile, "size is ", size, ", and has to be positive");
  const int64_t before = std::min((size - 1) / 2, channels);
  const int64_t after = std::min(size / 2, channels);
  const Operand squares = padded(context, context.binary(kMultiply, x, x), 1, before, after);
  Operand sum = sliced(context, squares, 1, 0, channels);
  for (int64_t shift = 1; shift <= before + after; ++shift) {
    sum = context.binary(kAdd, sum, sliced(context, squares, 1, shift, channels));
  }
  const Operand base =
      context.affine(sum, context.attribute("alpha", 1e-4F) / static_cast<float>(size),
                     context.attribute("bias", 1.0F));
  const Operand exponent =
      context.affine(context.unary({UnaryFunction::kLog}, base), -context.attribute("beta", 0.75F));
  context.set_output(context.binary(kMultiply, x, context.unary({UnaryFunction::kExp}, exponent)));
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
      {"GroupNormalization", lower_group_norm, RankRule::kOfFirstInput},
      {"InstanceNormalization", lower_instance_norm, RankRule::kOfFirstInput},
      {"LayerNormalization", lower_layer_norm, RankRule::kOfFirstInput},
      {"LogSoftmax", lower_softmax<true>, RankRule::kOfFirstInput},
      {"LRN", lower_lrn, RankRule::kOfFirstInput},
      {"RMSNormalization", lower_rms_norm, RankRule::kOfFirstInput},
      {"Softmax", lower_softmax<false>, RankRule::kOfFirstInput},
  };
  return kRules;
}

}  // namespace hone::core
