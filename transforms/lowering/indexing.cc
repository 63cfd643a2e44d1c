// Operators that read and write through indices.

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "transforms/lowering/compose.h"
#include "transforms/lowering/operator_table.h"

namespace hone::core {
namespace {

Shape concatenated(std::initializer_list<std::span<const int64_t>> parts) {
  Shape shape;
  for (const auto part : parts) shape.insert(shape.end(), part.begin(), part.end());
  return shape;
}

// For indices along the axis that holds the samples of x: the axis of the indices on which the
// i-th slice points into the i-th sample alone. Fails where there is none.
int axis_of_samples(Context& context, const Operand& x, const BatchAxis& batch,
                    const Operand& indices) {
  const int64_t samples = context.batch_size().actual;
  const int64_t extent = x.shape[batch.axis];
  const std::optional<Tensor> known = context.find_known(indices);
  const Shape places = known ? known->to_integers() : Shape{};
  for (int axis = 0; axis < indices.rank() && !places.empty() && extent > 0; ++axis) {
    const int64_t inner = extent_between(indices.shape, axis + 1, indices.rank());
    bool apart = indices.shape[axis] == samples;
    for (int64_t i = 0; apart && i < std::ssize(places); ++i) {
      const int64_t place = places[i] < 0 ? places[i] + extent : places[i];
      apart = place / (extent / batch.outer / samples) % samples == i / inner % samples;
    }
    if (apart) return axis;
  }
  context.fail_mixing_samples();
}

// ONNX's Gather: the indices' axes take the place of `axis`.
Operand looked_up(Context& context, const Operand& x, int axis, const Operand& indices) {
  std::optional<BatchAxis> batch = x.batch ? x.batch : indices.batch;
  if (x.batch && x.batch->axis == axis) {
    batch = BatchAxis{axis + axis_of_samples(context, x, *x.batch, indices)};
  } else if (x.batch && indices.batch) {
    context.fail_mixing_samples();
  } else if (batch) {
    batch->axis += indices.batch ? axis : (batch->axis > axis ? indices.rank() - 1 : 0);
  }

  Operand y;
  if (const std::optional<Tensor> known = context.find_known(indices)) {
    Shape places = known->to_integers();
    for (int64_t& place : places) place += place < 0 && place >= -x.shape[axis] ? x.shape[axis] : 0;
    y = taken(context, untraced(x), axis, places);
    y.counts_samples |= indices.counts_samples;
  } else {
    Shape along(x.rank(), 1);
    along[axis] = indices.size();
    y = gathered(context, untraced(x), axis, context.reshape(untraced(indices), std::move(along)));
  }
  const std::span extents(x.shape);
  y.shape = concatenated({extents.first(axis), indices.shape, extents.subspan(axis + 1)});
  y.batch = batch;
  return y;
}

void lower_gather(Context& context) {
  const Operand x = context.input(0);
  const int axis = resolve_axis(context.attribute<int64_t>("axis", 0), x.rank());
  context.set_output(looked_up(context, x, axis, context.input(1)));
}

// The axis of a GatherElements or ScatterElements, whose indices line up with x on all others.
int read_element_axis(const Context& context, const Operand& x, const Operand& indices) {
  const int axis = resolve_axis(context.attribute<int64_t>("axis", 0), x.rank());
  if (indices.rank() != x.rank()) {
    fail(ErrorKind::kInvalidArgument, "indices of ", to_string(indices.shape), " do not fit ",
         to_string(x.shape));
  }
  context.forbid_batch_on(x, {axis});
  context.require_matching_batch(x, indices);
  return axis;
}

void lower_gather_elements(Context& context) {
  const Operand x = context.input(0);
  Operand indices = context.input(1);
  const int axis = read_element_axis(context, x, indices);
  Slice used = {Shape(x.rank(), 0), Shape(x.rank(), 1), indices.shape};
  used.shape[axis] = x.shape[axis];
  if (x.batch) used.shape[x.batch->axis] = x.shape[x.batch->axis];
  context.set_output(gathered(context, sliced(context, x, used), axis, indices));
}

// x with the updates put in at the places, or combined with what is there. The places are as
// for the ScatterAdd primitive.
class Scatterer {
 public:
  Scatterer(Context& context, int axis, Operand places)
      : context_(context), axis_(axis), places_(untraced(std::move(places))) {}

  Operand update(const Operand& x, const Operand& updates) {
    const auto reduction = context_.attribute<std::string>("reduction", "none");
    if (reduction == "add") return context_.binary(BinaryFunction::kAdd, x, scattered(x, updates));
    if (reduction == "none") {
      // Where a place comes more than once its updates should be equal, and their mean is taken.
      const Operand hits = scattered(x, expanded(context_, context_.scalar(1), places_.shape));
      const Operand mean = context_.binary(BinaryFunction::kDivide, scattered(x, updates),
                                           clipped(context_, hits, 1, kUnbounded));
      return as_type(selected(context_, clipped(context_, hits, 0, 1), mean, x), x.type);
    }
    Operand y = x;
    for (const Operand& round : rounds(x.shape[axis_])) {
      const Operand values = scattered(x, context_.binary(BinaryFunction::kMask, updates, round));
      y = selected(context_, scattered(x, round), reduced(reduction, y, values), y);
    }
    return y;
  }

 private:
  // Zeros that broadcast against x, with the values added at the places.
  Operand scattered(const Operand& x, const Operand& values) {
    const Operand y = context_.apply(ScatterAdd{axis_, x.shape[axis_]}, {values, places_});
    Shape missing(x.rank(), 0);
    for (int axis = 0; axis < x.rank() && context_.op().type == "ScatterElements"; ++axis)
      missing[axis] = x.shape[axis] - y.shape[axis];
    return padded(context_, y, Shape(x.rank(), 0), missing);
  }

  // Masks of the places, in none of which one place comes twice.
  std::vector<Operand> rounds(int64_t extent) {
    constexpr int64_t kValuesInAVisit = 16;
    context_.require_room_for_tables(kValuesInAVisit * places_.size());
    const Integers places = context_.require_known(places_, "each index").to_integers();
    const int64_t inner = extent_between(places_.shape, axis_ + 1, places_.rank());
    std::map<std::array<int64_t, 3>, size_t> visits;
    std::vector<std::vector<float>> masks;
    for (int64_t i = 0; i < std::ssize(places); ++i) {
      const size_t round = visits[{i / inner / places_.shape[axis_],
                                   places[i] + (places[i] < 0 ? extent : 0), i % inner}]++;
      if (round == masks.size()) {
        context_.require_room_for_tables((std::ssize(masks) + 1) * std::ssize(places));
        masks.emplace_back(places.size());
      }
      masks[round][i] = 1;
    }
    std::vector<Operand> result(masks.size());
    for (size_t i = 0; i < masks.size(); ++i) result[i] = context_.table(places_.shape, masks[i]);
    return result;
  }

  Operand reduced(const std::string& reduction, const Operand& a, const Operand& b) {
    if (reduction == "mul") return context_.binary(BinaryFunction::kMultiply, a, b);
    if (reduction == "max") return maximum(context_, a, b);
    if (reduction == "min") return minimum(context_, a, b);
    fail(ErrorKind::kBadFile, "the reduction \"", reduction, "\" is not one of ONNX's");
  }

  Context& context_;
  int axis_;
  Operand places_;
};

void lower_scatter_elements(Context& context) {
  const Operand x = context.input(0);
  const Operand indices = context.input(1);
  const Operand updates = context.input(2);
  const int axis = read_element_axis(context, x, indices);
  read_element_axis(context, x, updates);
  if (x.batch && updates.shape[x.batch->axis] != x.shape[x.batch->axis])
    context.fail_mixing_samples();
  Operand y = Scatterer(context, axis, indices).update(untraced(x), untraced(updates));
  y.batch = x.batch;
  context.set_output(y);
}

// The last axis of the indices holds coordinates along the axes of x from `first` on. Returns one
// index for each tuple, into those axes taken as one. Looking each coordinate up checks its range.
Operand linear_indices(Context& context, const Operand& x, int first, const Operand& indices) {
  const int last = indices.rank() - 1;
  if (last < first || indices.shape[last] < 1 || indices.shape[last] > x.rank() - first) {
    fail(ErrorKind::kInvalidArgument, "indices of ", to_string(indices.shape), " do not fit ",
         to_string(x.shape));
  }
  const int end = first + static_cast<int>(indices.shape[last]);
  if (extent_between(x.shape, first, end) > kLargestExactInteger) {
    fail(ErrorKind::kUnsupported, "the indices into ", to_string(x.shape), " would not be exact");
  }
  Operand linear;
  for (int axis = first; axis < end; ++axis) {
    context.require_room_for_tables(x.shape[axis]);
    std::vector<float> offsets(x.shape[axis]);
    const int64_t stride = extent_between(x.shape, axis + 1, end);
    for (int64_t i = 0; i < x.shape[axis]; ++i) offsets[i] = static_cast<float>(i * stride);
    const Operand term = looked_up(context, table_along(context, 1, 0, offsets), 0,
                                   sliced(context, indices, last, axis - first, 1));
    linear = axis == first ? term : context.binary(BinaryFunction::kAdd, linear, term);
  }
  return context.reshape(linear, {indices.shape.begin(), indices.shape.end() - 1});
}

void lower_gather_nd(Context& context) {
  const Operand x = context.input(0);
  const Operand indices = context.input(1);
  const int shared = resolve_axis(context.attribute<int64_t>("batch_dims", 0), x.rank());
  const Operand linear = linear_indices(context, x, shared, indices);
  const int end = shared + static_cast<int>(indices.shape.back());
  const Operand rows = merged(context, x, shared, end);
  if (shared == 0) return context.set_output(looked_up(context, rows, 0, linear));

  Operand along = merged(context, linear, shared, linear.rank());
  while (along.rank() < rows.rank()) along = with_axis(along, along.rank());
  context.require_matching_batch(rows, along);
  context.set_output(
      context.reshape(gathered(context, rows, shared, along),
                      concatenated({linear.shape, std::span(x.shape).subspan(end)})));
}

// Where a tensor that was made to the batch's size holds the samples that a ScatterND writes into
// it: on an axis that the indices leave whole, or else on its first.
BatchAxis samples_in_blank(Context& context, const Operand& x, int indexed_axes,
                           const Operand& linear, BatchAxis in_updates) {
  if (!x.counts_samples) context.fail_mixing_samples();
  if (in_updates.axis >= linear.rank())
    return {in_updates.axis - linear.rank() + indexed_axes, in_updates.outer};
  if (x.shape[0] % context.batch_size().actual != 0 ||
      axis_of_samples(context, merged(context, x, 0, indexed_axes), {}, linear) !=
          in_updates.axis) {
    context.fail_mixing_samples();
  }
  return {};
}

void lower_scatter_nd(Context& context) {
  const Operand x = context.input(0);
  const Operand indices = context.input(1);
  const Operand updates = context.input(2);
  const Operand linear = linear_indices(context, x, 0, indices);
  const int end = static_cast<int>(indices.shape.back());
  const Operand rows = merged(context, x, 0, end);
  // The updates have to hold their samples where reading at the indices would find them.
  const Operand replaced = looked_up(context, rows, 0, linear);
  if (updates.shape != replaced.shape) {
    if (x.batch || updates.batch) context.fail_mixing_samples();
    fail(ErrorKind::kInvalidArgument, "the updates are ", to_string(updates.shape),
         ", and have to be ", to_string(replaced.shape));
  }
  if (indices.batch || (updates.batch && x.batch && updates.batch != replaced.batch))
    context.fail_mixing_samples();
  std::optional<BatchAxis> batch = x.batch;
  if (!batch && updates.batch) batch = samples_in_blank(context, x, end, linear, *updates.batch);

  const int64_t width = extent_between(x.shape, end, x.rank());
  const Operand places = context.reshape(untraced(linear), {linear.size(), 1});
  Operand y = Scatterer(context, 0, places)
                  .update(context.reshape(untraced(x), {rows.shape[0], width}),
                          context.reshape(untraced(updates), {linear.size(), width}));
  y.shape = x.shape;
  y.batch = batch;
  context.set_output(y);
}

}  // namespace

std::span<const OperatorRule> indexing_rules() {
  static constexpr OperatorRule kRules[] = {
      {"Gather", lower_gather, RankRule::kUnknown},
      {"GatherElements", lower_gather_elements, RankRule::kOfFirstInput},
      {"GatherND", lower_gather_nd, RankRule::kUnknown},
      {"ScatterElements", lower_scatter_elements, RankRule::kOfFirstInput},
      {"ScatterND", lower_scatter_nd, RankRule::kOfFirstInput},
  };
  return kRules;
}

}  // namespace hone::core
