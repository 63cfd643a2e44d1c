// Functions of two elements, with broadcasting.

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "transforms/lowering/context.h"
#include "transforms/lowering/operator_table.h"

namespace hone::core {
namespace {

// The factor and offset by which `x op scalar`, or `scalar op x`, is affine in x.
std::optional<std::pair<float, float>> as_affine(BinaryFunction function, float scalar,
                                                 bool scalar_first) {
  switch (function) {
    case BinaryFunction::kAdd:
      return std::pair(1.0F, scalar);
    case BinaryFunction::kSubtract:
      return scalar_first ? std::pair(-1.0F, scalar) : std::pair(1.0F, -scalar);
    case BinaryFunction::kMultiply:
      return std::pair(scalar, 0.0F);
    case BinaryFunction::kDivide:
      if (!scalar_first && std::isnormal(1 / scalar)) return std::pair(1 / scalar, 0.0F);
      return std::nullopt;
    default:
      return std::nullopt;
  }
}

std::optional<Operand> with_scalar(Context& context, BinaryFunction function, size_t scalar_index) {
  const Tensor* scalar = context.find_known_input(scalar_index);
  if (scalar == nullptr || scalar->size() != 1) return std::nullopt;
  const auto affine = as_affine(function, scalar->to_floats().front(), scalar_index == 0);
  if (!affine) return std::nullopt;
  const int rank = static_cast<int>(scalar->shape().size());
  return context.affine(context.with_rank(context.input(1 - scalar_index), rank), affine->first,
                        affine->second);
}

// x * gate as one function of x, where the gate is x's sigmoid or hard sigmoid.
std::optional<Operand> self_gated(Context& context, const Operand& x, const Operand& gate) {
  const Node* node = context.producer(gate);
  const Unary* unary = node != nullptr ? node->as<Unary>() : nullptr;
  if (unary == nullptr || node->inputs[0] != x.stored || gate.shape != x.shape) return std::nullopt;
  if (unary->function == UnaryFunction::kSigmoid) return context.unary({UnaryFunction::kSilu}, x);
  // Exporters round a sixth to six or more digits.
  if (unary->function == UnaryFunction::kHardSigmoid && unary->beta == 0.5F &&
      std::abs(unary->alpha - 1.0F / 6) < 1e-6F) {
    return context.unary({UnaryFunction::kHardSwish}, x);
  }
  return std::nullopt;
}

// Before opset 7, `axis` says where the second operand's axes start among the first one's.
Operand aligned_second_input(Context& context, const Operand& first) {
  Operand second = context.input(1);
  const std::optional<int64_t> axis = context.op().find<int64_t>("axis");
  if (!axis) return second;
  Shape shape = second.shape;
  shape.resize(std::max(first.rank() - resolve_axis(*axis, first.rank()), second.rank()), 1);
  return context.reshape(std::move(second), std::move(shape));
}

Operand lowered_binary(Context& context, BinaryFunction function) {
  const Operand a = context.input(0);
  if (!is_floating(a.type)) {
    fail(ErrorKind::kUnsupported, "arithmetic on ", to_string(a.type), " is not supported");
  }
  if (auto result = with_scalar(context, function, 1)) return *result;
  if (auto result = with_scalar(context, function, 0)) return *result;
  const Operand b = aligned_second_input(context, a);
  if (function == BinaryFunction::kMultiply) {
    if (auto result = self_gated(context, a, b)) return *result;
    if (auto result = self_gated(context, b, a)) return *result;
  }
  // Backends look for a bias or a scale in the second place.
  const bool commutes = function == BinaryFunction::kAdd || function == BinaryFunction::kMultiply;
  return commutes && b.varies && !a.varies ? context.binary(function, b, a)
                                           : context.binary(function, a, b);
}

template <BinaryFunction kFunction>
void lower_binary(Context& context) {
  context.set_output(lowered_binary(context, kFunction));
}

}  // namespace

std::span<const OperatorRule> arithmetic_rules() {
  static constexpr OperatorRule kRules[] = {
      {"Add", lower_binary<BinaryFunction::kAdd>, RankRule::kLargest},
      {"Div", lower_binary<BinaryFunction::kDivide>, RankRule::kLargest},
      {"Mul", lower_binary<BinaryFunction::kMultiply>, RankRule::kLargest},
      {"Sub", lower_binary<BinaryFunction::kSubtract>, RankRule::kLargest},
  };
  return kRules;
}

}  // namespace hone::core
