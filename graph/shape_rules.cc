// output_shapes(): one rule for each primitive, beside those of window_rules.h.

#include <algorithm>
#include <numeric>
#include <tuple>

#include "graph/primitives.h"
#include "graph/window_rules.h"

namespace hone::core {
namespace {

class ShapeRule : public WindowRules {
 public:
  using WindowRules::WindowRules;
  using WindowRules::operator();

  Shapes operator()(const MatMul& /*product*/) const {
    require_equal_ranks(2);
    const Shape& a = in_[0];
    const Shape& b = in_[1];
    const size_t rank = a.size();
    require(rank >= 2, "the rank has to be 2 or more");
    require(a[rank - 1] == b[rank - 2], "the inner extents differ");
    Shape result = broadcast({a.begin(), a.end() - 2}, {b.begin(), b.end() - 2});
    result.push_back(a[rank - 2]);
    result.push_back(b[rank - 1]);
    return {result};
  }

  Shapes operator()(const BatchNorm& /*norm*/) const {
    const Shape channels = per_channel(1, 2);
    return {in_[0], channels, channels};
  }

  Shapes operator()(const BatchNormGrad& /*grad*/) const {
    const Shape channels = per_channel(2, 3);
    return {in_[0], channels, channels};
  }

  Shapes operator()(const BatchStatistics& /*stage*/) const { return Shapes(4, per_channel(1, 2)); }

  Shapes operator()(const BatchGradientSums& /*stage*/) const {
    return Shapes(5, per_channel(2, 3));
  }

  Shapes operator()(const BatchCorrection& /*stage*/) const {
    std::ignore = per_channel(2, 3);
    return {in_[0]};
  }

  Shapes operator()(const Unary& /*unary*/) const { return {only_input()}; }

  Shapes operator()(const UnaryGrad& /*grad*/) const {
    require_count(2);
    require_shape(1, in_[0]);
    return {in_[0]};
  }

  Shapes operator()(const Binary& /*binary*/) const {
    require_equal_ranks(2);
    return {broadcast(in_[0], in_[1])};
  }

  Shapes operator()(const Sum& sum) const {
    Shape result = only_input();
    int previous = -1;
    for (const int axis : sum.axes) {
      require_axis(axis);
      require(axis > previous, "the axes have to ascend");
      result[axis] = 1;
      previous = axis;
    }
    return {result};
  }

  Shapes operator()(const Softmax& softmax) const {
    require_count(1);
    require_axis(softmax.axis);
    return {in_[0]};
  }

  Shapes operator()(const SoftmaxGrad& grad) const {
    require_count(2);
    require_axis(grad.softmax.axis);
    require_shape(1, in_[0]);
    return {in_[0]};
  }

  Shapes operator()(const LayerNorm& norm) const {
    require_count(1);
    return {in_[0], with_extent(norm.axis, 1)};
  }

  Shapes operator()(const LayerNormGrad& grad) const {
    require_count(3);
    require_shape(1, in_[0]);
    require_shape(2, with_extent(grad.axis, 1));
    return {in_[0]};
  }

  Shapes operator()(const GroupNorm& norm) const {
    require_images(1);
    require_groups({.groups = norm.groups}, in_[0][1]);
    return {in_[0], {in_[0][0], norm.groups, 1, 1}};
  }

  Shapes operator()(const GroupNormGrad& grad) const {
    require_images(3);
    require_groups({.groups = grad.groups}, in_[0][1]);
    require_shape(1, in_[0]);
    require_shape(2, {in_[0][0], grad.groups, 1, 1});
    return {in_[0]};
  }

  Shapes operator()(const Dropout& dropout) const {
    require_count(2);
    require_shape(1, {2});
    require(dropout.ratio >= 0 && dropout.ratio < 1, "the ratio has to be from 0 to below 1");
    return {in_[0]};
  }

  Shapes operator()(const Gather& gather) const {
    require_indices(gather.axis);
    return {with_extent(gather.axis, in_[1][gather.axis])};
  }

  Shapes operator()(const ScatterAdd& scatter) const {
    require_indices(scatter.axis);
    require(in_[0][scatter.axis] == in_[1][scatter.axis], "it takes an index for each element");
    return {with_extent(scatter.axis, scatter.extent)};
  }

  Shapes operator()(const Lstm& lstm) const {
    require_images(4);
    const auto [state, states, gates] = lstm_shapes(lstm);
    require_shape(0, gates);
    require_shape(1, {gates[1], state[1], 1, 1});
    require_shape(2, state);
    return {states, gates, states, states};
  }

  Shapes operator()(const LstmGrad& grad) const {
    require_images(5);
    const auto [state, states, gates] = lstm_shapes(grad.lstm);
    require_shape(0, states);
    require_shape(1, {state[1], gates[1], 1, 1});
    require_shape(2, gates);
    require_shape(3, states);
    return {gates, state, state};
  }

  Shapes operator()(const Reshape& reshape) const {
    require(element_count(reshape.shape) == element_count(only_input()), "the target ",
            to_string(reshape.shape), " has another number of elements");
    return {reshape.shape};
  }

  Shapes operator()(const Transpose& transpose) const {
    const Shape& x = only_input();
    std::vector<int> axes(x.size());
    std::iota(axes.begin(), axes.end(), 0);
    const std::vector<int>& order = transpose.order;
    require(std::is_permutation(axes.begin(), axes.end(), order.begin(), order.end()),
            "the order has to name each axis once");
    Shape result;
    for (const int axis : order) result.push_back(x[axis]);
    return {result};
  }

  Shapes operator()(const Expand& expand) const {
    const Shape& x = only_input();
    require(std::equal(x.begin(), x.end(), expand.shape.begin(), expand.shape.end(),
                       [](int64_t from, int64_t to) { return from == to || from == 1; }),
            "it does not expand to ", to_string(expand.shape));
    return {expand.shape};
  }

  Shapes operator()(const Slice& slice) const {
    require_inside(slice, only_input());
    return {slice.shape};
  }

  Shapes operator()(const SliceGrad& grad) const {
    require_count(1);
    require_shape(0, grad.slice.shape);
    require_inside(grad.slice, grad.input_shape);
    return {grad.input_shape};
  }

  Shapes operator()(const Concat& concat) const {
    require(!in_.empty(), "it takes at least one input");
    require_equal_ranks(in_.size());
    require_axis(concat.axis);
    Shape result = in_[0];
    for (Shape part : in_.subspan(1)) {
      part[concat.axis] = result[concat.axis] += part[concat.axis];
      require(part == result, "the parts may differ only along axis ", concat.axis);
      element_count(result);  // fails before the sum can overflow
    }
    return {result};
  }

  Shapes operator()(const Relayout& /*relayout*/) const { return {only_input()}; }

  Shapes operator()(const CrossEntropy& /*loss*/) const {
    require_count(2);
    require(in_[0].size() == 2, "the logits have to be a matrix");
    require_shape(1, {in_[0][0]});
    return {Shape{}, in_[0]};
  }

  Shapes operator()(const SumOfSquares& /*sum*/) const { return {Shape{}}; }

  Shapes operator()(const Update& update) const {
    const size_t group = 2 + update.optimizer.slots();
    require(in_.size() % group == 1, "it takes the schedule, then ", group, " inputs a parameter");
    require_shape(0, {3});
    for (size_t first = 1; first < in_.size(); first += group) {
      for (size_t i = 1; i < group; ++i) require_shape(first + i, in_[first]);
    }
    return {};
  }

  Shapes operator()(const Blend& /*blend*/) const {
    require_count(2);
    require(element_count(in_[0]) == element_count(in_[1]), "the numbers of elements differ");
    return {};
  }

 private:
  void require_inside(const Slice& slice, const Shape& x) const {
    const size_t rank = x.size();
    require(slice.start.size() == rank && slice.step.size() == rank && slice.shape.size() == rank,
            "it takes a start, a step and an extent for each axis");
    if (element_count(slice.shape) == 0) return;
    for (size_t axis = 0; axis < rank; ++axis) {
      const int64_t start = slice.start[axis];
      const int64_t step = slice.step[axis];
      require(step != 0, "the step along axis ", axis, " is 0");
      require(start >= 0 && start < x[axis] &&
                  slice.shape[axis] - 1 <= (step > 0 ? x[axis] - 1 - start : -start) / step,
              "the slice leaves axis ", axis);
    }
  }

  // Of one step's state, which is the last input, of all steps' states, and of their gates.
  [[nodiscard]] std::array<Shape, 3> lstm_shapes(const Lstm& lstm) const {
    const Shape state = {in_.back()[0], in_.back()[1], 1, 1};
    const int64_t rows = in_[0][0];
    require_shape(in_.size() - 1, state);
    require(element_count(state) > 0 && rows > 0 && rows % state[0] == 0,
            "the rows are no whole steps");
    require(lstm.groups > 0 && state[0] % lstm.groups == 0, "the samples are no whole groups");
    return {state, {rows, state[1], 1, 1}, {rows, 4 * state[1], 1, 1}};
  }

  void require_indices(int axis) const {
    require_equal_ranks(2);
    require_axis(axis);
    for (int i = 0; i < std::ssize(in_[0]); ++i) {
      require(i == axis || in_[1][i] == in_[0][i] || in_[1][i] == 1,
              "the indices do not broadcast along axis ", i);
    }
  }

  // The first input's shape, but for one axis.
  [[nodiscard]] Shape with_extent(int axis, int64_t extent) const {
    require_axis(axis);
    Shape shape = in_[0];
    shape[axis] = extent;
    return shape;
  }

  [[nodiscard]] const Shape& only_input() const {
    require_count(1);
    return in_[0];
  }

  // For inputs that are `images` equal images, then `vectors` of one value a channel.
  [[nodiscard]] Shape per_channel(size_t images, size_t vectors) const {
    require_images(images + vectors);
    Shape channels = {1, in_[0][1], 1, 1};
    for (size_t i = 1; i < in_.size(); ++i) require_shape(i, i < images ? in_[0] : channels);
    return channels;
  }
};

}  // namespace

std::vector<Shape> output_shapes(const Primitive& primitive, std::span<const Shape> inputs) {
  return std::visit(ShapeRule(name_of(primitive), inputs), primitive);
}

}  // namespace hone::core
