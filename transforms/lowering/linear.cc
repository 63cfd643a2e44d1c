// Matrix products.

#include <algorithm>
#include <string>

#include "transforms/lowering/compose.h"
#include "transforms/lowering/equation.h"
#include "transforms/lowering/image.h"
#include "transforms/lowering/operator_table.h"

namespace hone::core {
namespace {

// x [..., K] times weights [K, N], as a pointwise convolution, which has the tuned kernels.
Operand times_weights(Context& context, const Operand& x, const Operand& weights) {
  Shape shape = x.shape;
  const int64_t rows = element_count(std::span(shape).first(shape.size() - 1));
  const Operand image = context.reshape(x, {rows, shape.back(), 1, 1});
  const Operand filter = as_image(context, context.transpose(weights, {1, 0}));
  shape.back() = weights.shape[1];
  Operand y = context.reshape(context.apply(Conv{}, {image, filter}), std::move(shape));
  y.batch = x.batch;
  return y;
}

// a [..., M, K] times b [..., K, N]
Operand product(Context& context, Operand a, Operand b) {
  if (a.shape.back() != b.shape[b.rank() - 2]) {
    fail(ErrorKind::kInvalidArgument, to_string(a.shape), " cannot be multiplied by ",
         to_string(b.shape));
  }
  context.forbid_batch_on(a, {a.rank() - 1});
  context.forbid_batch_on(b, {b.rank() - 2});
  if (b.rank() == 2 && !b.varies && !b.batch) return times_weights(context, a, b);

  const int rank = std::max(a.rank(), b.rank());
  a = context.with_rank(std::move(a), rank);
  b = context.with_rank(std::move(b), rank);
  // Against the result's axes, `a` is broadcast along the columns and `b` along the rows.
  Operand rows = a;
  Operand columns = b;
  rows.shape[rank - 1] = columns.shape[rank - 2] = 1;
  context.require_matching_batch(rows, columns);
  return context.apply(MatMul{}, {a, b});
}

void lower_mat_mul(Context& context) {
  const Operand a = context.input(0);
  const Operand b = context.input(1);
  if (a.rank() == 0 || b.rank() == 0) fail(ErrorKind::kBadFile, "a scalar is not a matrix");
  // A vector counts as one row on the left and one column on the right, which the result lacks.
  const Operand y = product(context, context.with_rank(a, 2),
                            b.rank() == 1 ? context.reshape(b, {b.shape[0], 1}) : b);
  Shape shape = y.shape;
  if (a.rank() == 1) shape.erase(shape.end() - 2);
  if (b.rank() == 1) shape.pop_back();
  context.set_output(context.reshape(y, std::move(shape)));
}

Operand gemm_matrix(Context& context, size_t index, const std::string& transposed) {
  const Operand matrix = context.input(index);
  if (matrix.rank() != 2) {
    fail(ErrorKind::kInvalidArgument, to_string(matrix.shape), " is not a matrix");
  }
  return context.flag(transposed) ? context.transpose(matrix, {1, 0}) : matrix;
}

void lower_gemm(Context& context) {
  const Operand a = gemm_matrix(context, 0, "transA");
  const Operand b = gemm_matrix(context, 1, "transB");
  Operand y = context.affine(product(context, a, b), context.attribute("alpha", 1.0F));
  if (context.has_input(2)) {
    y = context.binary(BinaryFunction::kAdd, y,
                       context.affine(context.input(2), context.attribute("beta", 1.0F)));
  }
  context.set_output(y);
}

// An operand of Einsum, with a label for each axis.
struct Labelled {
  Operand x;
  std::string labels;

  // Its labels that are among `others`, or those that are not.
  [[nodiscard]] std::string among(const std::string& others, bool wanted = true) const {
    std::string found = labels;
    std::erase_if(found,
                  [&](char label) { return (others.find(label) != std::string::npos) != wanted; });
    return found;
  }
};

// With the axes `labels`, in that order, and summed over the others.
Operand arranged(Builder& builder, const Labelled& term, const std::string& labels) {
  Order order;
  for (const char label : labels + term.among(labels, false))
    order.push_back(static_cast<int>(term.labels.find(label)));
  const int rank = static_cast<int>(labels.size());
  const Operand y =
      builder.sum(builder.transpose(term.x, order), axes_between(rank, term.x.rank()), 1);
  return builder.reshape(y, {y.shape.begin(), y.shape.begin() + rank});
}

// The product of two terms, summed over the labels that are not `needed`.
Labelled contracted(Context& context, const Labelled& a, const Labelled& b,
                    const std::string& needed) {
  const Labelled shared = {{}, a.among(b.labels)};
  const std::string stack = shared.among(needed);
  const std::string depth = shared.among(needed, false);
  const std::string rows = Labelled{{}, a.among(needed)}.among(stack, false);
  const std::string columns = Labelled{{}, b.among(needed)}.among(stack, false);
  const Operand left = arranged(context, a, stack + rows + depth);
  const Operand right = arranged(context, b, stack + depth + columns);
  const int first = static_cast<int>(stack.size());
  const auto as_matrices = [&](const Operand& x, size_t row_axes) {
    const int split = first + static_cast<int>(row_axes);
    return merged(context, merged(context, x, split, x.rank()), first, split);
  };
  const Operand y =
      product(context, as_matrices(left, rows.size()), as_matrices(right, depth.size()));
  Shape shape(y.shape.begin(), y.shape.begin() + first);
  shape.insert(shape.end(), left.shape.begin() + first, left.shape.end() - std::ssize(depth));
  shape.insert(shape.end(), right.shape.end() - std::ssize(columns), right.shape.end());
  return {context.reshape(y, std::move(shape)), stack + rows + columns};
}

void lower_einsum(Context& context) {
  const std::vector<Operand> operands = context.inputs();
  std::vector<int> ranks(operands.size());
  std::ranges::transform(operands, ranks.begin(), &Operand::rank);
  const Equation equation = parse_equation(context.attribute<std::string>("equation", ""), ranks);
  Labelled result = {operands[0], equation.inputs[0]};
  for (size_t i = 1; i < operands.size(); ++i) {
    std::string needed = equation.output;
    for (size_t later = i + 1; later < operands.size(); ++later) needed += equation.inputs[later];
    result = contracted(context, result, {operands[i], equation.inputs[i]}, needed);
  }
  context.set_output(arranged(context, result, equation.output));
}

}  // namespace

std::span<const OperatorRule> linear_rules() {
  static constexpr OperatorRule kRules[] = {
      {"Einsum", lower_einsum, RankRule::kUnknown},
      {"Gemm", lower_gemm, RankRule::kTwo},
      {"MatMul", lower_mat_mul, RankRule::kMatrixProduct},
  };
  return kRules;
}

}  // namespace hone::core
