// Arithmetic with broadcasting. Integers are whole floats, so only their division is special.

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "transforms/lowering/compose.h"
#include "transforms/lowering/operator_table.h"
#include "transforms/lowering/spelled_out.h"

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

std::optional<Operand> with_scalar(Context& context, BinaryFunction function, const Operand& x,
                                   const Operand& scalar, bool scalar_first) {
  // Multiplying by a reciprocal can miss a whole number by a bit.
  const bool exact = x.known || context.output_is_rounded();
  if (function == BinaryFunction::kDivide && exact) return std::nullopt;
  const std::optional<float> value = context.known_scalar(scalar);
  const auto affine = value ? as_affine(function, *value, scalar_first) : std::nullopt;
  if (!affine) return std::nullopt;
  Operand y = context.affine(context.with_rank(x, scalar.rank()), affine->first, affine->second);
  y.counts_samples |= scalar.counts_samples;
  return y;
}

Operand combine(Context& context, BinaryFunction function, const Operand& a, const Operand& b) {
  using enum BinaryFunction;
  if (!is_floating(a.type) && size_of(a.type) < sizeof(int32_t)) {
    fail(ErrorKind::kUnsupported, "arithmetic on ", to_string(a.type),
         ", which wraps around, is not supported");
  }
  if (function == kDivide && !is_floating(a.type))
    return truncated(context, context.binary(kDivide, a, b));
  // Arithmetic on shapes stays as it is, so that it can be done again for the file's batch.
  if (a.known && b.known) return context.binary(function, a, b);
  if (auto result = with_scalar(context, function, a, b, false)) return *result;
  if (auto result = with_scalar(context, function, b, a, true)) return *result;
  if (function == kMultiply) {
    if (auto result = as_self_gated(context, a, b)) return *result;
    if (auto result = as_self_gated(context, b, a)) return *result;
  } else if (function == kDivide) {
    if (auto result = as_layer_norm(context, a, b)) return *result;
  }
  // Backends look for a bias or a scale in the second place.
  const bool commutes = function == kAdd || function == kMultiply;
  return commutes && b.varies && !a.varies ? context.binary(function, b, a)
                                           : context.binary(function, a, b);
}

template <BinaryFunction kFunction>
void lower_binary(Context& context) {
  const auto [a, b] = broadcast_inputs(context);
  context.set_output(combine(context, kFunction, a, b));
}

Operand power(Context& context, const Operand& x, const Operand& exponent) {
  using enum BinaryFunction;
  const std::optional<float> known = context.known_scalar(exponent);
  Operand base = context.with_rank(x, exponent.rank());
  if (known == 0.5F) return context.unary({UnaryFunction::kSqrt}, base);
  if (known == 1.0F) return base;
  if (known == 2.0F) return context.binary(kMultiply, base, base);
  if (known == 3.0F) return context.binary(kMultiply, context.binary(kMultiply, base, base), base);
  return context.binary(kPower, x, exponent);
}

void lower_pow(Context& context) {
  const auto [x, exponent] = broadcast_inputs(context);
  const Operand y = power(context, x, exponent);
  context.set_output(is_floating(x.type) ? y : truncated(context, y));
}

// The result has the divisor's sign, or with `fmod` the dividend's.
void lower_mod(Context& context) {
  using enum BinaryFunction;
  const auto [a, b] = broadcast_inputs(context);
  const Operand quotient = context.binary(kDivide, a, b);
  const Operand whole = context.flag("fmod") ? truncated(context, quotient)
                                             : context.unary({UnaryFunction::kFloor}, quotient);
  context.set_output(context.binary(kSubtract, a, context.binary(kMultiply, whole, b)));
}

Operand plus(Context& context, const Operand& a, const Operand& b) {
  return combine(context, BinaryFunction::kAdd, a, b);
}

template <Operand (*kPair)(Context&, const Operand&, const Operand&), bool kMean = false>
void lower_variadic(Context& context) {
  const std::vector<Operand> terms = context.inputs();
  Operand y = terms.front();
  for (const Operand& term : std::span(terms).subspan(1)) y = kPair(context, y, term);
  context.set_output(kMean ? context.affine(y, 1 / static_cast<float>(terms.size())) : y);
}

}  // namespace

std::span<const OperatorRule> arithmetic_rules() {
  static constexpr OperatorRule kRules[] = {
      {"Add", lower_binary<BinaryFunction::kAdd>, RankRule::kLargest},
      {"Div", lower_binary<BinaryFunction::kDivide>, RankRule::kLargest},
      {"Max", lower_variadic<maximum>, RankRule::kLargest},
      {"Mean", lower_variadic<plus, true>, RankRule::kLargest},
      {"Min", lower_variadic<minimum>, RankRule::kLargest},
      {"Mod", lower_mod, RankRule::kLargest},
      {"Mul", lower_binary<BinaryFunction::kMultiply>, RankRule::kLargest},
      {"Pow", lower_pow, RankRule::kLargest},
      {"Sub", lower_binary<BinaryFunction::kSubtract>, RankRule::kLargest},
      {"Sum", lower_variadic<plus>, RankRule::kLargest},
  };
  return kRules;
}

}  // namespace hone::core
