// Operators that give the same elements another shape or order.

#include <algorithm>
#include <numeric>
#include <optional>
#include <tuple>

#include "transforms/lowering/compose.h"
#include "transforms/lowering/operator_table.h"

namespace hone::core {
namespace {

void lower_identity(Context& context) { context.set_output(context.input(0)); }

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
std::optional<Operand> rebatched(const Builder& builder, Operand x, const Target& target) {
  const BatchSize& batch = builder.batch_size();
  if (!x.batch || !batch.rewrites_targets) return std::nullopt;
  const Shape in_file = builder.shape_in_file(x);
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
  const Operand x = context.input(0);
  if (x.batch && context.integers_argument("shape", 1, AtBatch::kInFile) == target.extents) {
    if (std::optional<Operand> y = rebatched(context, x, target)) return context.set_output(*y);
  }
  const std::optional<Shape> shape = target.resolve(x.shape);
  if (!shape) {
    fail(ErrorKind::kInvalidArgument, to_string(x.shape), " cannot be reshaped to ",
         to_string(target.extents));
  }
  context.set_output(context.reshape(x, *shape));
}

void lower_squeeze(Context& context) {
  const Operand x = context.input(0);
  const std::vector<int> axes =
      resolve_axes(context.integers_argument("axes", 1).value_or(Shape{}), x.rank());
  context.forbid_batch_on(x, axes);
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const bool goes =
        axes.empty() ? x.shape[axis] == 1 : std::count(axes.begin(), axes.end(), axis) > 0;
    if (!goes) shape.push_back(x.shape[axis]);
  }
  context.set_output(context.reshape(x, std::move(shape)));
}

void lower_unsqueeze(Context& context) {
  Operand x = context.input(0);
  const Shape listed = context.integers_argument("axes", 1).value_or(Shape{});
  if (x.rank() + std::ssize(listed) > kMaxRank) {
    fail(ErrorKind::kUnsupported, "its result has more than ", kMaxRank, " axes");
  }
  std::vector<int> axes = resolve_axes(listed, x.rank() + static_cast<int>(listed.size()));
  std::sort(axes.begin(), axes.end());
  for (const int axis : axes) x = with_axis(std::move(x), axis);
  context.set_output(x);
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

int64_t read_block_size(const Context& context, const Operand& x) {
  const auto size = context.attribute<int64_t>("blocksize", 0);
  if (x.rank() != 4 || size < 1 || size > x.size()) {
    fail(ErrorKind::kInvalidArgument, to_string(x.shape), " is not an image of blocks of ", size);
  }
  context.forbid_batch_on(x, {1, 2, 3});
  return size;
}

void lower_depth_to_space(Context& context) {
  const Operand x = context.input(0);
  const int64_t size = read_block_size(context, x);
  const int64_t samples = x.shape[0];
  const int64_t channels = x.shape[1] / size / size;
  const int64_t height = x.shape[2];
  const int64_t width = x.shape[3];
  const Operand blocks =
      context.attribute<std::string>("mode", "DCR") == "DCR"
          ? context.transpose(context.reshape(x, {samples, size, size, channels, height, width}),
                              {0, 3, 4, 1, 5, 2})
          : context.transpose(context.reshape(x, {samples, channels, size, size, height, width}),
                              {0, 1, 4, 2, 5, 3});
  context.set_output(merged(context, merged(context, blocks, 4, 6), 2, 4));
}

void lower_space_to_depth(Context& context) {
  const Operand x = context.input(0);
  const int64_t size = read_block_size(context, x);
  const Operand blocks = context.reshape(
      x, {x.shape[0], x.shape[1], x.shape[2] / size, size, x.shape[3] / size, size});
  context.set_output(merged(context, context.transpose(blocks, {0, 3, 5, 1, 2, 4}), 1, 4));
}

}  // namespace

std::span<const OperatorRule> rearranging_rules() {
  static constexpr OperatorRule kRules[] = {
      {"DepthToSpace", lower_depth_to_space, RankRule::kOfFirstInput},
      {"Flatten", lower_flatten, RankRule::kTwo},
      {"Identity", lower_identity, RankRule::kOfFirstInput},
      {"Reshape", lower_reshape, RankRule::kLengthOfSecondInput},
      {"SpaceToDepth", lower_space_to_depth, RankRule::kOfFirstInput},
      {"Squeeze", lower_squeeze, RankRule::kUnknown},
      {"Transpose", lower_transpose, RankRule::kOfFirstInput},
      {"Unsqueeze", lower_unsqueeze, RankRule::kUnknown},
  };
  return kRules;
}

}  // namespace hone::core
