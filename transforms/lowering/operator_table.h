// The ONNX operators that hone can lower. A new one is a function and a line in its family's file,
// and has its gradient and every backend through the primitives that it emits.
#pragma once

#include <span>
#include <string_view>

#include "graph/model.h"

namespace hone::core {

class Context;

// How the first output's rank follows from the inputs, for passes that run before shapes are known.
enum class RankRule {
  kUnknown,
  kOfFirstInput,
  kOfSecondInput,
  kLargest,
  kTwo,
  kLengthOfSecondInput,
  kMatrixProduct,
};

struct OperatorRule {
  std::string_view type;
  void (*lower)(Context&);
  RankRule rank;
};

// Null for an operator that is not supported.
const OperatorRule* find_rule(const Operator& op);

// Of the If at hand: 0 for then, 1 for else.
size_t taken_branch(Context& context);

std::span<const OperatorRule> activation_rules();
std::span<const OperatorRule> arithmetic_rules();
std::span<const OperatorRule> convolution_rules();
std::span<const OperatorRule> indexing_rules();
std::span<const OperatorRule> linear_rules();
std::span<const OperatorRule> logic_rules();
std::span<const OperatorRule> normalization_rules();
std::span<const OperatorRule> pooling_rules();
std::span<const OperatorRule> rearranging_rules();
std::span<const OperatorRule> recurrent_rules();
std::span<const OperatorRule> reduction_rules();
std::span<const OperatorRule> resizing_rules();
std::span<const OperatorRule> shape_rules();
std::span<const OperatorRule> slicing_rules();

}  // namespace hone::core
