// Convolutions and matrix products.

#include <algorithm>

#include "transforms/lowering/image.h"
#include "transforms/lowering/operator_table.h"

namespace hone::core {
namespace {

void lower_conv(Context& context) {
  const Operand x = context.input(0);
  const Operand filter = context.input(1);
  if (filter.rank() != x.rank() || x.rank() < 3) {
    fail(ErrorKind::kInvalidArgument, "a filter of ", to_string(filter.shape), " does not fit ",
         to_string(x.shape));
  }
  if (filter.batch) context.fail_mixing_samples();
  const Shape size(filter.shape.begin() + 2, filter.shape.end());
  if (const Shape stated = context.attribute("kernel_shape", size); stated != size) {
    fail(ErrorKind::kBadFile, "kernel_shape is ", to_string(stated), ", and the filter ",
         to_string(filter.shape));
  }
  const Conv conv = {read_window(context, x, size), context.attribute<int64_t>("group", 1)};
  Operand y = context.apply(conv, {as_image(context, x), as_image(context, filter)});
  if (context.has_input(2)) {
    y = context.binary(BinaryFunction::kAdd, y, per_channel(context, context.input(2), y.shape[1]));
  }
  context.set_output(from_image(context, y, x.rank()));
}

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
  if (b.rank() == 2 && !b.varies) return times_weights(context, a, b);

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

}  // namespace

std::span<const OperatorRule> linear_rules() {
  static constexpr OperatorRule kRules[] = {
      {"Conv", lower_conv, RankRule::kOfSecondInput},
      {"Gemm", lower_gemm, RankRule::kTwo},
      {"MatMul", lower_mat_mul, RankRule::kMatrixProduct},
  };
  return kRules;
}

}  // namespace hone::core
