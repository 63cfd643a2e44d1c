#include "transforms/loss_formulas.h"

#include <limits>
#include <numeric>
#include <vector>

#include "transforms/lowering/compose.h"

namespace hone::core {
namespace {

constexpr Softmax kLogSoftmaxOfRows = {1, /*logarithm=*/true};

Operand times(Builder& builder, const Operand& a, const Operand& b) {
  return builder.binary(BinaryFunction::kMultiply, a, b);
}

Operand total_of(Builder& builder, const Operand& terms, float factor) {
  std::vector<int> axes(terms.rank());
  std::iota(axes.begin(), axes.end(), 0);
  return builder.reshape(builder.sum(terms, axes, factor), {});
}

Operand mean_of(Builder& builder, const Operand& terms) {
  return total_of(builder, terms, 1 / static_cast<float>(terms.size()));
}

Operand smoothed(Builder& builder, const Operand& probabilities, float smoothing) {
  const auto classes = static_cast<float>(probabilities.shape[1]);
  return builder.affine(probabilities, 1 - smoothing, smoothing / classes);
}

Operand weighted_by_class(Builder& builder, const Operand& x, const LossOptions& options) {
  if (options.class_weights.empty()) return x;
  return times(builder, x, table_along(builder, 2, 1, options.class_weights));
}

// -factor * the sum of shares * log softmax(logits)
Operand surprise(Builder& builder, const Operand& logits, const Operand& shares, float factor) {
  const Operand logarithms = builder.apply(kLogSoftmaxOfRows, {logits});
  return total_of(builder, times(builder, logarithms, shares), -factor);
}

// A sigmoid is the softmax of [0, z], whose logarithm is accurate for any z.
Operand binary_cross_entropy(Builder& builder, const Operand& logits, const Operand& labels) {
  const Operand z = builder.reshape(logits, {logits.size(), 1});
  const Operand y = builder.reshape(labels, z.shape);
  const Operand pairs = builder.apply(Concat{1}, {builder.affine(y, 0), z});
  return surprise(builder, pairs, builder.apply(Concat{1}, {builder.affine(y, -1, 1), y}),
                  1 / static_cast<float>(y.size()));
}

}  // namespace

Operand class_cross_entropy(Builder& builder, const Operand& logits, const Operand& labels,
                            const LossOptions& options) {
  const auto equals = [&](const Operand& a, const Operand& b) {
    return builder.binary(BinaryFunction::kEqual, a, b);
  };
  const auto weighted = [&](const Operand& shares) {
    Operand x = weighted_by_class(builder, shares, options);
    if (!options.ignored_label) return x;
    const Operand ignored = builder.scalar(static_cast<float>(*options.ignored_label));
    return times(builder, x, builder.affine(equals(labels, ignored), -1, 1));
  };
  std::vector<float> classes(logits.shape[1]);
  std::iota(classes.begin(), classes.end(), 0.0F);
  const Operand one_hot = equals(labels, table_along(builder, 2, 1, classes));
  const Operand hard = weighted(one_hot);
  const Operand shares = options.label_smoothing == 0
                             ? hard
                             : weighted(smoothed(builder, one_hot, options.label_smoothing));
  const Operand count = total_of(builder, hard, 1);
  const Operand divisor =
      builder.binary(BinaryFunction::kAdd, count, equals(count, builder.scalar(0)));
  const Operand sum = surprise(builder, logits, shares, 1);
  return builder.binary(BinaryFunction::kDivide, sum, divisor);
}

Operand soft_cross_entropy(Builder& builder, const Operand& logits, const Operand& probabilities,
                           const LossOptions& options) {
  const Operand shares = smoothed(builder, probabilities, options.label_smoothing);
  return surprise(builder, logits, weighted_by_class(builder, shares, options),
                  1 / static_cast<float>(logits.shape[0]));
}

Operand kl_divergence(Builder& builder, const Operand& logits, const Operand& probabilities,
                      const LossOptions& options) {
  const auto softened = [&](const Operand& x) {
    return builder.apply(kLogSoftmaxOfRows, {builder.affine(x, 1 / options.temperature)});
  };
  const Operand positive = clipped(builder, probabilities, std::numeric_limits<float>::min(), 1);
  const Operand teacher = softened(builder.unary({UnaryFunction::kLog}, positive));
  const Operand gap = builder.binary(BinaryFunction::kSubtract, teacher, softened(logits));
  return total_of(builder, times(builder, gap, builder.unary({UnaryFunction::kExp}, teacher)),
                  options.temperature * options.temperature / static_cast<float>(logits.shape[0]));
}

Operand elementwise_loss(Builder& builder, const Operand& x, const Operand& labels,
                         const LossOptions& options) {
  if (options.kind == LossKind::kBinaryCrossEntropy)
    return binary_cross_entropy(builder, x, labels);
  if (options.kind == LossKind::kGivenGradient)
    return total_of(builder, times(builder, x, labels), 1);

  const Operand error = builder.binary(BinaryFunction::kSubtract, x, labels);
  if (options.kind == LossKind::kMeanSquaredError) {
    return mean_of(builder, times(builder, error, error));
  }
  if (options.kind == LossKind::kHuber) {
    const Operand slope = clipped(builder, error, -options.huber_delta, options.huber_delta);
    const Operand rest =
        builder.binary(BinaryFunction::kSubtract, error, builder.affine(slope, 0.5F));
    return mean_of(builder, times(builder, slope, rest));
  }
  // As two clips, the magnitude has the slope 0 at 0.
  const Operand above = clipped(builder, error, 0, kUnbounded);
  const Operand below = clipped(builder, error, -kUnbounded, 0);
  return mean_of(builder, builder.binary(BinaryFunction::kSubtract, above, below));
}

}  // namespace hone::core
