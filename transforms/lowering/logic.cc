// Comparisons, logic and casts. False and true are 0 and 1.

#include <limits>
#include <utility>

#include "transforms/branches.h"
#include "transforms/lowering/compose.h"
#include "transforms/lowering/operator_table.h"

namespace hone::core {
namespace {

Operand is_less(Builder& builder, const Operand& a, const Operand& b) {
  return builder.binary(BinaryFunction::kLess, a, b);
}

Operand is_equal(Builder& builder, const Operand& a, const Operand& b) {
  return builder.binary(BinaryFunction::kEqual, a, b);
}

Operand both(Builder& builder, const Operand& a, const Operand& b) {
  return builder.binary(BinaryFunction::kMultiply, a, b);
}

Operand either(Builder& builder, const Operand& a, const Operand& b) {
  return builder.binary(BinaryFunction::kMaximum, a, b);
}

Operand differs(Builder& builder, const Operand& a, const Operand& b) {
  return complement(builder, is_equal(builder, a, b));
}

Operand is_at_most(Builder& builder, const Operand& a, const Operand& b) {
  return either(builder, is_less(builder, a, b), is_equal(builder, a, b));
}

template <Operand (*kTest)(Builder&, const Operand&, const Operand&), bool kSwapped = false>
void lower_test(Context& context) {
  const auto [a, b] = broadcast_inputs(context);
  context.set_output(
      as_type(kSwapped ? kTest(context, b, a) : kTest(context, a, b), DataType::kBool));
}

void lower_not(Context& context) { context.set_output(complement(context, context.input(0))); }

void lower_is_nan(Context& context) {
  const Operand x = context.input(0);
  context.set_output(as_type(differs(context, x, x), DataType::kBool));
}

void lower_is_inf(Context& context) {
  const Operand x = context.input(0);
  const auto equals = [&](const char* wanted, float infinity) {
    return is_equal(
        context, x,
        context.scalar(context.flag(wanted, true) ? infinity
                                                  : std::numeric_limits<float>::quiet_NaN()));
  };
  context.set_output(as_type(either(context, equals("detect_negative", -kUnbounded),
                                    equals("detect_positive", kUnbounded)),
                             DataType::kBool));
}

void lower_where(Context& context) {
  context.set_output(selected(context, context.input(0), context.input(1), context.input(2)));
}

void lower_if(Context& context) {
  for (size_t output = 0; output < context.op().outputs.size(); ++output) {
    context.set_output(context.input(branch_input(context.op(), taken_branch(context), output)),
                       output);
  }
}

void lower_trilu(Context& context) {
  const Operand x = context.input(0);
  if (x.rank() < 2) fail(ErrorKind::kInvalidArgument, to_string(x.shape), " is not a matrix");
  context.require_room_for_tables(x.shape[x.rank() - 2] + x.shape.back());
  const auto counting = [&](int axis, float first) {
    std::vector<float> numbers(x.shape[x.rank() - 2 + axis]);
    for (float& number : numbers) number = first++;
    return table_along(context, 2, axis, numbers);
  };
  const Operand rows = counting(0, context.float_argument("k", 1).value_or(0));
  const Operand columns = counting(1, 0);
  const Operand kept = context.flag("upper", true) ? is_at_most(context, rows, columns)
                                                   : is_at_most(context, columns, rows);
  context.set_output(context.binary(BinaryFunction::kMask, x, kept));
}

// Every floating type is computed as float32.
Operand cast(Builder& builder, const Operand& x, DataType type) {
  const bool floating = is_floating(type);  // fails on a type that hone lacks
  if (type == DataType::kBool && x.type != type)
    return as_type(differs(builder, x, builder.scalar(0)), type);
  return as_type(is_floating(x.type) && !floating ? truncated(builder, x) : x, type);
}

void lower_cast(Context& context) {
  const auto number = context.attribute<int64_t>("to", 0);
  if (!std::in_range<int>(number)) fail(ErrorKind::kBadFile, number, " is no element type");
  context.set_output(cast(context, context.input(0), static_cast<DataType>(number)));
}

void lower_cast_like(Context& context) {
  context.set_output(cast(context, context.input(0), context.input(1).type));
}

}  // namespace

size_t taken_branch(Context& context) { return context.known_integer(0) != 0 ? 0 : 1; }

std::span<const OperatorRule> logic_rules() {
  static constexpr OperatorRule kRules[] = {
      {"And", lower_test<both>, RankRule::kLargest},
      {"Cast", lower_cast, RankRule::kOfFirstInput},
      {"CastLike", lower_cast_like, RankRule::kOfFirstInput},
      {"Equal", lower_test<is_equal>, RankRule::kLargest},
      {"Greater", lower_test<is_less, true>, RankRule::kLargest},
      {"GreaterOrEqual", lower_test<is_at_most, true>, RankRule::kLargest},
      {"If", lower_if, RankRule::kUnknown},
      {"IsInf", lower_is_inf, RankRule::kOfFirstInput},
      {"IsNaN", lower_is_nan, RankRule::kOfFirstInput},
      {"Less", lower_test<is_less>, RankRule::kLargest},
      {"LessOrEqual", lower_test<is_at_most>, RankRule::kLargest},
      {"Not", lower_not, RankRule::kOfFirstInput},
      {"Or", lower_test<either>, RankRule::kLargest},
      {"Trilu", lower_trilu, RankRule::kOfFirstInput},
      {"Where", lower_where, RankRule::kLargest},
      {"Xor", lower_test<differs>, RankRule::kLargest},
  };
  return kRules;
}

}  // namespace hone::core
