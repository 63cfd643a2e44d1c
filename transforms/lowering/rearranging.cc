// Operators that move elements, or only name them anew.

#include <algorithm>
#include <numeric>
#include <optional>
#include <tuple>

#include "transforms/inline_constants.h"
#include "transforms/lowering/context.h"
#include "transforms/lowering/operator_table.h"

namespace hone::core {
namespace {

void lower_constant(Context& context) {
  std::optional<Tensor> value = constant_value(context.op());
  if (!value) fail(ErrorKind::kUnsupported, "its value is not a dense tensor of numbers");
  context.set_output(*std::move(value));
}

void lower_identity(Context& context) {
  if (const Tensor* known = context.find_known_input(0)) return context.set_output(*known);
  context.set_output(context.input(0));
}

void lower_flatten(Context& context) {
  const Operand x = context.input(0);
  const auto stated = context.attribute<int64_t>("axis", 1);
  const int axis = stated == x.rank() ? x.rank() : resolve_axis(stated, x.rank());
  const std::span<const int64_t> extents = x.shape;
  context.set_output(context.reshape(
      x, {element_count(extents.first(axis)), element_count(extents.subspan(axis))}));
}

// A Reshape's target: 0 copies the input's extent, and one -1 takes what is left.
struct Target {
  Shape extents;
  bool zero_copies;

  [[nodiscard]] bool adapts(int axis) const {
    return extents[axis] == -1 || (extents[axis] == 0 && zero_copies);
  }

  [[nodiscard]] std::optional<Shape> resolve(const Shape& from) const {
    Shape shape = extents;
    for (size_t axis = 0; zero_copies && axis < std::min(shape.size(), from.size()); ++axis) {
      if (shape[axis] == 0) shape[axis] = from[axis];
    }
    if (const auto rest = std::find(shape.begin(), shape.end(), -1); rest != shape.end()) {
      *rest = 1;
      *rest = element_count(from) / std::max<int64_t>(element_count(shape), 1);
    }
    if (element_count(shape) != element_count(from)) return std::nullopt;
    return shape;
  }
};

// A constant target is written for the file's batch. This resolves it there, finds the axis that
// takes the batch, and scales that axis to the actual batch.
std::optional<Operand> rebatched(const BatchSize& batch, Operand x, const Target& target) {
  if (!x.batch) return std::nullopt;
  Shape in_file = x.shape;
  in_file[x.batch->axis] /= batch.actual;
  in_file[x.batch->axis] = element_count(Shape{in_file[x.batch->axis], batch.in_file});
  const std::optional<Shape> shape = target.resolve(in_file);
  if (!shape) return std::nullopt;

  // A batch of 1 fits in several places. Best is an axis of its own, then one that adapts to the
  // input. Failing both it joins an axis other than the last, which holds features: the earliest
  // for a leading batch, else the one after it, as in [T, batch * heads, D].
  const auto merit = [&](BatchAxis place) {
    const bool alone = (*shape)[place.axis] == batch.in_file;
    const bool inner = place.axis + 1 < std::ssize(*shape);
    return std::tuple(alone, target.adapts(place.axis), inner, place.outer == 1);
  };
  const std::vector<BatchAxis> places = reshaped_batch(in_file, *x.batch, batch.in_file, *shape);
  const auto best = std::max_element(places.begin(), places.end(),
                                     [&](BatchAxis a, BatchAxis b) { return merit(a) < merit(b); });
  if (best == places.end()) return std::nullopt;
  // A file with a free batch means an extent other than 1 as it stands.
  if (batch.free && (*shape)[best->axis] != 1 && !target.adapts(best->axis)) return std::nullopt;

  x.shape = *shape;
  x.shape[best->axis] = x.shape[best->axis] / batch.in_file * batch.actual;
  x.batch = *best;
  return x;
}

void lower_reshape(Context& context) {
  std::optional<Shape> extents = context.integers_argument("shape", 1);
  if (!extents) fail(ErrorKind::kBadFile, "it has no target shape");
  if (std::ssize(*extents) > kMaxRank) {
    fail(ErrorKind::kUnsupported, "its target has more than ", kMaxRank, " axes");
  }
  const Target target = {*std::move(extents), !context.flag("allowzero")};
  const auto resolved = [&](const Shape& from) {
    if (std::optional<Shape> shape = target.resolve(from)) return *std::move(shape);
    fail(ErrorKind::kInvalidArgument, to_string(from), " cannot be reshaped to ",
         to_string(target.extents));
  };
  if (const Tensor* known = context.find_known_input(0)) {
    return context.set_output(known->reshaped(resolved(known->shape())));
  }
  const Operand x = context.input(0);
  const std::optional<Operand> y = rebatched(context.batch_size(), x, target);
  context.set_output(y ? *y : context.reshape(x, resolved(x.shape)));
}

void lower_transpose(Context& context) {
  const Operand x = context.input(0);
  Shape reversed(x.rank());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  const Shape order = context.attribute("perm", reversed);
  if (!std::is_permutation(order.begin(), order.end(), reversed.begin(), reversed.end())) {
    fail(ErrorKind::kBadFile, "perm ", to_string(order), " is not an order of the axes of ",
         to_string(x.shape));
  }
  context.set_output(context.transpose(x, {order.begin(), order.end()}));
}

// A part that holds no samples, such as a class token, is repeated for each of them.
Operand repeated_like(Context& context, const Operand& part, const Operand& batched) {
  context.require_matching_batch(part, batched);
  if (part.batch || !batched.batch) return part;
  Shape shape = part.shape;
  shape[batched.batch->axis] = batched.shape[batched.batch->axis];
  return context.apply(Expand{std::move(shape)}, {part});
}

void lower_concat(Context& context) {
  Operand batched = context.input(0);
  const int axis = resolve_axis(context.attribute<int64_t>("axis", 1), batched.rank());
  std::vector<Operand> parts;
  for (size_t i = 0; i < context.op().inputs.size(); ++i) {
    const Operand part = context.input(i);
    if (part.size() == 0) continue;
    if (part.rank() != batched.rank()) {
      fail(ErrorKind::kInvalidArgument, to_string(batched.shape), " and ", to_string(part.shape),
           " differ in rank");
    }
    context.forbid_batch_on(part, {axis});
    if (part.batch) batched = part;
    parts.push_back(part);
  }
  if (parts.size() <= 1) return context.set_output(parts.empty() ? batched : parts.front());
  for (Operand& part : parts) part = repeated_like(context, part, batched);
  context.set_output(context.apply(Concat{axis}, parts));
}

}  // namespace

std::span<const OperatorRule> rearranging_rules() {
  static constexpr OperatorRule kRules[] = {
      {"Concat", lower_concat, RankRule::kOfFirstInput},
      {"Constant", lower_constant, RankRule::kUnknown},
      {"Flatten", lower_flatten, RankRule::kTwo},
      {"Identity", lower_identity, RankRule::kOfFirstInput},
      {"Reshape", lower_reshape, RankRule::kLengthOfSecondInput},
      {"Transpose", lower_transpose, RankRule::kOfFirstInput},
  };
  return kRules;
}

}  // namespace hone::core
