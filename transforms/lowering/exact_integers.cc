#include "transforms/lowering/exact_integers.h"

#include <algorithm>
#include <cmath>

#include "transforms/lowering/compose.h"

namespace hone::core {
namespace {

// Its result can be small though its operands are not.
bool adds(const Operator& op) {
  return is_one_of(op, {"Add", "CumSum", "Einsum", "Gemm", "MatMul", "Mean", "ReduceMean",
                        "ReduceSum", "Sub", "Sum"});
}

bool can_enlarge(const Operator& op) {
  return adds(op) || is_one_of(op, {"Mul", "Pow", "ReduceL1", "ReduceProd", "ReduceSumSquare",
                                    "ScatterElements", "ScatterND"});
}

bool compares(const Operator& op) {
  return is_one_of(op, {"Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"});
}

bool is_large(float value) { return std::abs(value) >= kLargestExactInteger; }

}  // namespace

ExactIntegers::Size ExactIntegers::size_of(const std::string& name) {
  if (const Size* known = sizes_.find(name)) return *known;
  const auto constant = model_.constants.find(name);
  if (constant == model_.constants.end() || !is_wide_integer(constant->second.type()))
    return Size::kSmall;
  const bool rounds = std::ranges::any_of(constant->second.to_floats(), is_large);
  return sizes_[name] = rounds ? Size::kRounded : Size::kSmall;
}

// Every backend checks indices, and a table of one zero has room for no multiple of the limit.
void ExactIntegers::check(const std::string& name, std::string_view reader) {
  Operand x = context_.lookup(name);
  sizes_[name] = Size::kSmall;
  if (x.size() == 0) return;
  const Origin origin = context_.swap_origin(
      text(reader, " needs the integers of \"", name,
           "\", and hone holds none of 2^24 or more exactly. Keep them smaller."));
  const Operand flat = context_.reshape(untraced(x), {x.size()});
  const Operand multiples =
      context_.unary({UnaryFunction::kFloor},
                     context_.affine(magnitude(context_, flat), 1.0F / kLargestExactInteger));
  const Operand zeros = gathered(context_, context_.reshape(context_.scalar(0), {1}), 0, multiples);
  x.stored = context_.value(context_.binary(BinaryFunction::kAdd, flat, zeros));
  context_.define(name, std::move(x));
  context_.swap_origin(origin);
}

void ExactIntegers::check_inputs() {
  const Operator& op = context_.op();
  const bool divides = is_one_of(op, {"Div", "Mod"});
  if (!(adds(op) || divides || compares(op))) return;
  const auto is_small = [&](const std::string& name) { return size_of(name) == Size::kSmall; };
  const auto varies = [&](const std::string& name) {
    return !name.empty() && context_.lookup(name).varies;
  };
  if (std::ranges::all_of(op.inputs, is_small) || std::ranges::none_of(op.inputs, varies) ||
      (compares(op) && std::ranges::any_of(op.inputs, is_small))) {
    return;
  }
  for (const std::string& name : op.inputs) {
    // One small side settles a comparison, and a divisor beyond the dividend needs no digits.
    if (is_small(name) || (compares(op) && !varies(name))) continue;
    if (divides && name != op.inputs[0]) return;
    check(name, op.describe());
    if (compares(op)) return;
  }
}

void ExactIntegers::note_outputs() {
  const Operator& op = context_.op();
  for (size_t index = 0; index < op.outputs.size(); ++index) {
    if (!context_.output_is_read(index)) continue;
    const Operand y = context_.lookup(op.outputs[index]);
    if (!is_wide_integer(y.type)) continue;
    Size size = Size::kSmall;
    if (y.varies && is_operator(&op, "Cast") && is_floating(context_.input(0).type))
      size = Size::kLargeButExact;
    if (y.varies && can_enlarge(op)) size = Size::kRounded;
    for (const std::string& input : op.inputs) size = std::max(size, size_of(input));
    if (size != Size::kSmall) sizes_[op.outputs[index]] = size;
  }
}

void ExactIntegers::check_output(const std::string& name) {
  if (size_of(name) == Size::kRounded) check(name, "an output");
}

}  // namespace hone::core
