#include "transforms/lowering/compose.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace hone::core {
namespace {

Shape in_order(const Shape& numbers, const Order& order) {
  Shape result;
  for (const int axis : order) result.push_back(numbers[axis]);
  return result;
}

// The one element of an operand that a Clip can take in.
std::optional<float> fixed_bound(Context& context, const Operand& x) {
  const std::optional<float> bound = x.counts_samples ? std::nullopt : context.known_scalar(x);
  return bound && !std::isnan(*bound) ? bound : std::nullopt;
}

Slice whole_of(const Operand& x) { return {Shape(x.rank(), 0), Shape(x.rank(), 1), x.shape}; }

}  // namespace

int64_t extent_between(const Shape& shape, int first, int end) {
  return element_count(std::span(shape).subspan(first, end - first));
}

Operand merged(Builder& builder, const Operand& x, int first, int end) {
  Shape shape = x.shape;
  shape.insert(shape.erase(shape.begin() + first, shape.begin() + end),
               extent_between(x.shape, first, end));
  return builder.reshape(x, std::move(shape));
}

Operand with_axis(Operand x, int axis) {
  x.shape.insert(x.shape.begin() + axis, 1);
  if (x.batch && x.batch->axis >= axis) ++x.batch->axis;
  return x;
}

Operand table_along(Builder& builder, int rank, int axis, const std::vector<float>& values) {
  Shape shape(rank, 1);
  shape[axis] = std::ssize(values);
  return builder.table(std::move(shape), values);
}

Operand as_type(Operand x, DataType type) {
  x.type = type;
  return x;
}

Operand untraced(Operand x) {
  x.batch.reset();
  return x;
}

Operand expanded(Builder& builder, const Operand& x, const Shape& shape) {
  const Shape result = broadcast(x.shape, shape);
  const Operand source = builder.with_rank(x, static_cast<int>(result.size()));
  return source.shape == result ? source : builder.apply(Expand{result}, {source});
}

Operand sliced(Builder& builder, const Operand& x, const Slice& slice) {
  std::vector<int> cut;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const bool reverses = slice.step[axis] < 0 && slice.shape[axis] > 1;
    if (slice.shape[axis] != x.shape[axis] || reverses) cut.push_back(axis);
  }
  if (cut.empty()) return x;
  builder.forbid_batch_on(x, cut);
  const std::optional<Order> order = builder.shared_order({x});
  if (!order) return builder.apply(slice, {x});
  const Order back = inverse(*order);
  const Slice beneath = {in_order(slice.start, back), in_order(slice.step, back),
                         in_order(slice.shape, back)};
  return builder.transpose(builder.apply(beneath, {builder.transpose(x, back)}), *order);
}

Operand sliced(Builder& builder, const Operand& x, int axis, int64_t start, int64_t count,
               int64_t step) {
  Slice slice = whole_of(x);
  slice.start[axis] = start;
  slice.step[axis] = step;
  slice.shape[axis] = count;
  return sliced(builder, x, slice);
}

Operand padded(Builder& builder, const Operand& x, const Shape& before, const Shape& after) {
  if (const std::optional<Order> order = builder.shared_order({x})) {
    const Order back = inverse(*order);
    return builder.transpose(
        padded(builder, builder.transpose(x, back), in_order(before, back), in_order(after, back)),
        *order);
  }
  SliceGrad pad = {whole_of(x), x.shape};
  pad.slice.start = before;
  for (int axis = 0; axis < x.rank(); ++axis) {
    pad.input_shape[axis] += before[axis] + after[axis];
    if (pad.input_shape[axis] != x.shape[axis]) builder.forbid_batch_on(x, {axis});
  }
  return pad.input_shape == x.shape ? x : builder.apply(pad, {x});
}

Operand padded(Builder& builder, const Operand& x, int axis, int64_t before, int64_t after) {
  Shape starts(x.rank(), 0);
  Shape ends = starts;
  starts[axis] = before;
  ends[axis] = after;
  return padded(builder, x, starts, ends);
}

Operand joined(Builder& builder, std::vector<Operand> parts, int axis) {
  Operand batched = parts.front();
  std::erase_if(parts, [](const Operand& part) { return part.size() == 0; });
  for (const Operand& part : parts) {
    if (part.rank() != batched.rank()) {
      fail(ErrorKind::kInvalidArgument, to_string(batched.shape), " and ", to_string(part.shape),
           " differ in rank");
    }
    if (parts.size() > 1) builder.forbid_batch_on(part, {axis});
    if (part.batch) batched = part;
  }
  if (parts.size() <= 1) return parts.empty() ? batched : parts.front();

  const std::optional<Order> order = builder.shared_order(parts);
  for (Operand& part : parts) {
    builder.require_matching_batch(part, batched);
    Shape shape = part.shape;
    if (batched.batch) shape[batched.batch->axis] = batched.shape[batched.batch->axis];
    part = expanded(builder, part, shape);
    if (order) part = builder.transpose(part, inverse(*order));
  }
  if (!order) return builder.apply(Concat{axis}, parts);
  return builder.transpose(builder.apply(Concat{(*order)[axis]}, parts), *order);
}

Operand gathered(Builder& builder, const Operand& x, int axis, const Operand& indices) {
  if (x.shape[axis] > kLargestExactInteger || (x.shape[axis] == 0 && indices.size() > 0)) {
    fail(ErrorKind::kUnsupported, "an axis of ", x.shape[axis],
         " entries cannot be indexed. It has to have 1 to ", kLargestExactInteger);
  }
  builder.forbid_batch_on(x, {axis});
  return builder.apply(Gather{axis}, {x, indices});
}

Operand taken(Builder& builder, const Operand& x, int axis, const Shape& positions) {
  bool consecutive =
      !positions.empty() && positions.front() >= 0 && positions.back() < x.shape[axis];
  for (size_t i = 1; i < positions.size(); ++i)
    consecutive = consecutive && positions[i] > 0 && positions[i] - 1 == positions[i - 1];
  if (consecutive) return sliced(builder, x, axis, positions.front(), std::ssize(positions));
  if (const std::optional<Order> order = builder.shared_order({x})) {
    return builder.transpose(
        taken(builder, builder.transpose(x, inverse(*order)), (*order)[axis], positions), *order);
  }
  return gathered(builder, x, axis,
                  table_along(builder, x.rank(), axis, {positions.begin(), positions.end()}));
}

std::pair<Operand, Operand> broadcast_inputs(Context& context) {
  const Operand first = context.input(0);
  Operand second = context.input(1);
  if (const std::optional<int64_t> axis = context.op().find<int64_t>("axis")) {
    const int rank = first.rank() - resolve_axis(*axis, first.rank());
    while (second.rank() < rank) second = with_axis(second, second.rank());
  }
  return {first, second};
}

Operand negated(Builder& builder, const Operand& x) { return builder.affine(x, -1); }

// As a maximum, its slope at 0 is 0.
Operand magnitude(Builder& builder, const Operand& x) {
  return builder.binary(BinaryFunction::kMaximum, x, negated(builder, x));
}

Operand clipped(Builder& builder, const Operand& x, float low, float high) {
  return builder.unary({UnaryFunction::kClip, low, high}, x);
}

Operand maximum(Context& context, const Operand& a, const Operand& b) {
  const std::optional<float> bound = fixed_bound(context, b);
  if (!bound) return context.binary(BinaryFunction::kMaximum, a, b);
  return clipped(context, context.with_rank(a, b.rank()), *bound, kUnbounded);
}

Operand minimum(Context& context, const Operand& a, const Operand& b) {
  const std::optional<float> bound = fixed_bound(context, b);
  if (!bound) {
    return negated(context, context.binary(BinaryFunction::kMaximum, negated(context, a),
                                           negated(context, b)));
  }
  return clipped(context, context.with_rank(a, b.rank()), -kUnbounded, *bound);
}

Operand truncated(Builder& builder, const Operand& x) {
  const auto whole_part = [&](const Operand& y) {
    return builder.unary({UnaryFunction::kFloor}, clipped(builder, y, 0, kUnbounded));
  };
  return builder.binary(BinaryFunction::kSubtract, whole_part(x), whole_part(negated(builder, x)));
}

Operand complement(Builder& builder, const Operand& condition) {
  return builder.affine(condition, -1, 1);
}

Operand selected(Context& context, const Operand& condition, const Operand& a, const Operand& b) {
  const Operand first = context.binary(BinaryFunction::kMask, a, condition);
  const Operand second = context.binary(BinaryFunction::kMask, b, complement(context, condition));
  if (context.known_scalar(b) == 0.0F) return context.with_rank(first, b.rank());
  if (context.known_scalar(a) == 0.0F) return context.with_rank(second, a.rank());
  return context.binary(BinaryFunction::kAdd, first, second);
}

Operand normalized(Builder& builder, const Operand& x, int first, int end, float epsilon) {
  builder.forbid_batch_on(x, axes_between(first, end));
  Operand lines = untraced(x);
  int axis = first;
  if (first + 1 == x.rank()) {
    // As the pixels of an image, which is what the products before and after it read and write.
    lines.shape = {extent_between(x.shape, 0, first), x.shape[first], 1, 1};
    axis = 1;
  } else {
    lines = merged(builder, lines, first, end);
  }
  Operand y = x;
  y.stored = builder.apply(LayerNorm{axis, epsilon}, {lines}).stored;
  return y;
}

}  // namespace hone::core
