#include "transforms/lowering/exact_integers.h"

#include <algorithm>
#include <cmath>

#include "transforms/lowering/compose.h"

namespace hone::core {
namespace {

bool can_enlarge(const Operator& op) {
  return is_one_of(op, {"Add", "CumSum", "Einsum", "Gemm", "MatMul", "Mod", "Mul", "Pow",
                        "ReduceL1", "ReduceProd", "ReduceSum", "ReduceSumSquare", "ScatterElements",
                        "ScatterND", "Sub", "Sum"});
}

// A table, say, whose entries it may pass on.
bool reads_large_constant(const Context& context) {
  return std::ranges::any_of(context.op().inputs, [&](const std::string& name) {
    const Tensor* constant = context.constant_in_step(name);
    return constant != nullptr && is_wide_integer(constant->type()) &&
           std::ranges::any_of(constant->to_floats(),
                               [](float value) { return std::abs(value) >= kLargestExactInteger; });
  });
}

// Every backend checks indices, and a table of one zero has room for no multiple of the limit.
Operand checked(Context& context, const Operand& x) {
  const Operand flat = context.reshape(untraced(x), {x.size()});
  const Operand multiples =
      context.unary({UnaryFunction::kFloor},
                    context.affine(magnitude(context, flat), 1.0F / kLargestExactInteger));
  const Operand zeros = gathered(context, context.reshape(context.scalar(0), {1}), 0, multiples);
  Operand same = x;
  same.stored = context.value(context.binary(BinaryFunction::kAdd, flat, zeros));
  return same;
}

}  // namespace

void check_computed_integers(Context& context) {
  if (!context.output_is_read(0)) return;
  const Operand y = context.lookup(context.op().outputs[0]);
  if (!is_wide_integer(y.type) || !y.varies || y.size() == 0 || context.output_becomes_float() ||
      !(can_enlarge(context.op()) || reads_large_constant(context))) {
    return;
  }
  context.name_next_nodes(" gives an integer of 2^24 or more, which hone cannot hold exactly");
  context.set_output(checked(context, y));
}

}  // namespace hone::core
