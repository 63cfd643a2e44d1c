// The losses that have no primitive of their own, spelled out by PyTorch's formulas. Each returns a
// scalar. `logits` are [rows, classes].
#pragma once

#include "transforms/attach_loss.h"
#include "transforms/lowering/builder.h"

namespace hone::core {

// `labels` are [rows, 1]. The mean is weighted by the classes' weights, and leaves ignored rows
// out. With nothing left it is 0, where PyTorch's is NaN.
Operand class_cross_entropy(Builder& builder, const Operand& logits, const Operand& labels,
                            const LossOptions& options);

// These two are means over the rows.
Operand soft_cross_entropy(Builder& builder, const Operand& logits, const Operand& probabilities,
                           const LossOptions& options);
Operand kl_divergence(Builder& builder, const Operand& logits, const Operand& probabilities,
                      const LossOptions& options);

// The kinds that pair each element with a label. For binary cross-entropy, `x` holds logits.
Operand elementwise_loss(Builder& builder, const Operand& x, const Operand& labels,
                         const LossOptions& options);

}  // namespace hone::core
