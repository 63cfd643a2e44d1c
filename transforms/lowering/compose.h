// Operations of a few primitives each, which several families of operators share. Like the
// builder's own, they trace the batch, and emit nothing for an identity.
#pragma once

#include <limits>
#include <utility>
#include <vector>

#include "transforms/lowering/context.h"

namespace hone::core {

inline constexpr int64_t kLargestExactInteger = int64_t{1} << std::numeric_limits<float>::digits;
inline constexpr float kUnbounded = std::numeric_limits<float>::infinity();

// The product of the extents from axis `first` to before `end`.
int64_t extent_between(const Shape& shape, int first, int end);

// With the axes from `first` to before `end` as one.
Operand merged(Builder& builder, const Operand& x, int first, int end);
// With an axis of extent 1 put in at `axis`.
Operand with_axis(Operand x, int axis);
// The values along one axis of a tensor of that rank.
Operand table_along(Builder& builder, int rank, int axis, const std::vector<float>& values);
Operand as_type(Operand x, DataType type);
// For a lowering that keeps the samples apart by other means.
Operand untraced(Operand x);

// Broadcast against `shape`.
Operand expanded(Builder& builder, const Operand& x, const Shape& shape);
Operand sliced(Builder& builder, const Operand& x, const Slice& slice);
Operand sliced(Builder& builder, const Operand& x, int axis, int64_t start, int64_t count,
               int64_t step = 1);
// With zeros before and after each axis.
Operand padded(Builder& builder, const Operand& x, const Shape& before, const Shape& after);
Operand padded(Builder& builder, const Operand& x, int axis, int64_t before, int64_t after);
// A part that holds no samples, such as a class token, is repeated for each of them.
Operand joined(Builder& builder, std::vector<Operand> parts, int axis);
// The Gather primitive, and the same at fixed positions.
Operand gathered(Builder& builder, const Operand& x, int axis, const Operand& indices);
Operand taken(Builder& builder, const Operand& x, int axis, const Shape& positions);

// The operator's two inputs. Before opset 7, `axis` says where the second one's axes start among
// the first one's.
std::pair<Operand, Operand> broadcast_inputs(Context& context);

Operand negated(Builder& builder, const Operand& x);
Operand magnitude(Builder& builder, const Operand& x);
Operand clipped(Builder& builder, const Operand& x, float low, float high);
Operand maximum(Context& context, const Operand& a, const Operand& b);
Operand minimum(Context& context, const Operand& a, const Operand& b);
// Rounded toward zero.
Operand truncated(Builder& builder, const Operand& x);
// 1 for 0, and 0 for 1.
Operand complement(Builder& builder, const Operand& condition);
// `a` where the condition is 1, and `b` where it is 0. What is not chosen may be NaN.
Operand selected(Context& context, const Operand& condition, const Operand& a, const Operand& b);

// With mean 0 and variance 1 over the axes from `first` to before `end`.
Operand normalized(Builder& builder, const Operand& x, int first, int end, float epsilon);

}  // namespace hone::core
