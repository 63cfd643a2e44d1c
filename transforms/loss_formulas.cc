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

// (1 - y) * z - log sigmoid(z)
Operand binary_cross_entropy(Builder& builder, const Operand& logits, const Operand& labels) {
  const Operand if_true = builder.unary({UnaryFunction::kSoftplus}, negated(builder, logits));
  const Operand more_if_false = times(builder, logits, complement(builder, labels));
  return mean_of(builder, builder.binary(BinaryFunction::kAdd, if_true, more_if_false));
}

// Each row's part in the mean, before its class's weight. It is 0 for all where all are ignored.
Operand row_shares(Builder& builder, const Operand& labels, const LossOptions& options) {
  using enum BinaryFunction;
  Operand counted = builder.affine(labels, 0, 1);
  if (options.ignored_label) {
    const Operand ignored = builder.scalar(static_cast<float>(*options.ignored_label));
    counted = complement(builder, builder.binary(kEqual, labels, ignored));
  }
  Operand weights = counted;
  if (!options.class_weights.empty()) {
    const Operand table = table_along(builder, 2, 0, options.class_weights);
    weights = times(builder, counted, gathered(builder, table, 0, times(builder, labels, counted)));
  }
  const Operand total = total_of(builder, weights, 1);
  const Operand is_zero = builder.binary(kEqual, total, builder.scalar(0));
  return builder.binary(kDivide, counted, builder.binary(kAdd, total, is_zero));
}

}  // namespace

Operand class_cross_entropy(Builder& builder, const Operand& logits, const Operand& labels,
                            const LossOptions& options) {
  const Operand rows = row_shares(builder, labels, options);
  std::vector<float> classes(logits.shape[1]);
  std::iota(classes.begin(), classes.end(), 0.0F);
  const Operand one_hot =
      builder.binary(BinaryFunction::kEqual, labels, table_along(builder, 2, 1, classes));
  const Operand shares =
      weighted_by_class(builder, smoothed(builder, one_hot, options.label_smoothing), options);
  return surprise(builder, logits, times(builder, shares, rows), 1);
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
