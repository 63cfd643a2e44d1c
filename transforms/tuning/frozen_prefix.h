// Splits a model where training begins to bear on it. What the frozen prefix computes, the
// features, is the same in every epoch, so the rest can train from a copy of them.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "transforms/fold_constants.h"
#include "transforms/promote_parameters.h"

namespace hone::core {

// What the names of features start with.
inline constexpr std::string_view kFeaturePrefix = "hone/features/";

// Empty where no frozen weight lies ahead of all that trains or drops out.
std::vector<Port> feature_ports(const PromotedModel& promoted);

// The model from its inputs to the features. Fails unless there are some, and each has the samples
// along its first axis for inputs of these shapes.
PromotedModel frozen_prefix(const PromotedModel& promoted, std::span<const Shape> input_shapes,
                            const Evaluator& evaluate);

// The model from features of these shapes on.
PromotedModel after_frozen_prefix(const PromotedModel& promoted,
                                  std::span<const Shape> feature_shapes);

}  // namespace hone::core
