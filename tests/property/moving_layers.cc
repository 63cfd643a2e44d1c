#include <algorithm>
#include <numeric>

#include "tests/property/layers.h"

namespace hone::property {
namespace {

// Never the batch's, and mostly the channels'.
int64_t any_axis(Network& net, const Flow& x) {
  return net.dice.one_in(3) ? 1 : net.dice.between(1, x.rank() - 1);
}

}  // namespace

Flow concatenation(Network& net, const Flow& x) {
  const int64_t axis = any_axis(net, x);
  std::vector<std::string> parts = {x.name};
  Integers shape = x.shape;
  for (int64_t more = net.dice.between(1, 2); more > 0; --more) {
    Flow part = net.relative_of(x, axis);
    if (axis == 1 && x.rank() > 2 && net.dice.one_in(2)) {
      part = norm_and_activation(net, pointwise(net, part, net.extent_for(part, 1)));
    }
    parts.insert(net.dice.one_in(2) ? parts.begin() : parts.end(), part.name);
    shape[axis] += part.shape[axis];
  }
  if (core::element_count(shape) > 2 * net.room) return x;
  return net.add("Concat", parts, shape, {{"axis", axis}});
}

Flow split(Network& net, const Flow& x) {
  const int64_t axis = any_axis(net, x);
  if (x.shape[axis] < 2) return x;
  const int64_t extent = net.dice.between(1, x.shape[axis] - 1);
  const int64_t rest = x.shape[axis] - extent;
  const Flow first = net.add("Split", {x.name, net.builder.integers({extent, rest})},
                             x.shape_with(axis, extent), {{"axis", axis}});
  Flow second = norm_and_activation(net, net.next_output(first, x.shape_with(axis, rest)));
  if (net.dice.one_in(3)) return second;
  return net.add("Concat", {second.name, first.name}, x.shape, {{"axis", axis}});
}

Flow slice(Network& net, const Flow& x) {
  const int64_t axis = any_axis(net, x);
  const int64_t low = net.dice.between(0, x.shape[axis] / 2);
  const int64_t high = net.dice.between(x.shape[axis] / 2, x.shape[axis] - 1);
  const int64_t step = net.dice.pick({1, 1, 2, 3, -1, -2});
  const auto one = [&](int64_t number) { return net.builder.integers({number}); };
  return net.add("Slice",
                 {x.name, one(step > 0 ? low : high),
                  one(step > 0 ? high + 1 : low - 1 - x.shape[axis]), one(axis), one(step)},
                 x.shape_with(axis, (high - low) / std::abs(step) + 1));
}

Flow padding(Network& net, const Flow& x) {
  const std::string mode = net.dice.pick({"constant", "constant", "reflect", "edge"});
  Integers pads(2 * x.rank());
  Integers shape = x.shape;
  for (int64_t axis = any_axis(net, x); axis < x.rank(); ++axis) {
    for (const int64_t side : {axis, x.rank() + axis}) {
      pads[side] = std::min(net.dice.between(0, 2), x.shape[axis] - 1);
      shape[axis] += pads[side];
    }
  }
  if (core::element_count(shape) > 2 * net.room) return x;
  return net.add("Pad", {x.name, net.builder.integers(pads)}, shape, {{"mode", mode}});
}

Flow tile(Network& net, const Flow& x) {
  if (x.size() > net.room) return x;
  const int64_t axis = any_axis(net, x);
  Integers repeats(x.rank(), 1);
  repeats[axis] = 2;
  return net.add("Tile", {x.name, net.builder.integers(repeats)},
                 x.shape_with(axis, 2 * x.shape[axis]));
}

Flow gather(Network& net, const Flow& x) {
  const int64_t axis = any_axis(net, x);
  Integers places(net.dice.between(1, x.shape[axis] + 1));
  for (int64_t& place : places) place = net.dice.between(-x.shape[axis], x.shape[axis] - 1);
  return net.add("Gather", {x.name, net.builder.integers(places)},
                 x.shape_with(axis, std::ssize(places)), {{"axis", axis}});
}

Flow resize(Network& net, const Flow& x) {
  std::vector<float> scales = {1, 1};
  Integers shape = x.shape;
  for (const int axis : {2, 3}) {
    const int64_t halves = x.shape[axis] % 2 == 0 ? net.dice.between(1, 4) : net.dice.pick({2, 4});
    scales.push_back(static_cast<float>(halves) / 2);
    shape[axis] = x.shape[axis] * halves / 2;
  }
  if (core::element_count(shape) > 2 * net.room) return x;
  const std::string mode = net.dice.pick({"nearest", "linear", "linear", "cubic"});
  const std::string places =
      mode == "nearest" ? "asymmetric" : net.dice.pick({"half_pixel", "align_corners"});
  return net.add("Resize", {x.name, "", net.builder.floats({4}, scales)}, shape,
                 {{"mode", mode}, {"coordinate_transformation_mode", places}});
}

Flow transposition(Network& net, const Flow& x) {
  Integers order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  for (int64_t axis = x.rank() - 1; axis > 1; --axis) {
    std::swap(order[axis], order[net.dice.between(1, axis)]);
  }
  return net.transpose(x, order);
}

// Flattens, joins two axes, or cuts one in two.
Flow change_of_rank(Network& net, const Flow& x) {
  if (x.rank() > 2 && net.dice.one_in(4)) return net.add("Flatten", {x.name}, {1, x.size()});
  Integers shape = x.shape;
  if (x.rank() == 4 || (x.rank() == 3 && net.dice.one_in(3))) {
    const int64_t axis = net.dice.between(1, x.rank() - 2);
    shape[axis] *= shape[axis + 1];
    shape.erase(shape.begin() + axis + 1);
  } else {
    const int64_t axis = net.dice.between(1, x.rank() - 1);
    const int64_t factor = std::gcd(shape[axis], net.dice.pick({2, 3, 4, 12, 16}));
    shape[axis] /= factor;
    shape.insert(shape.begin() + axis + net.dice.between(0, 1), factor);
  }
  return net.reshape(x, shape);
}

Flow channel_shuffle(Network& net, const Flow& x) {
  const int64_t channels = x.shape[1];
  if (channels % 4 == 0 && net.dice.one_in(2)) {
    return net.add(
        "DepthToSpace", {x.name}, {1, channels / 4, 2 * x.shape[2], 2 * x.shape[3]},
        {{"blocksize", int64_t{2}}, {"mode", std::string(net.dice.pick({"DCR", "CRD"}))}});
  }
  const int64_t groups = std::gcd(channels, net.dice.pick({2, 3, 6}));
  const Flow grouped = net.reshape(x, {1, groups, channels / groups, x.shape[2], x.shape[3]});
  return net.reshape(net.transpose(grouped, {0, 2, 1, 3, 4}), x.shape);
}

Flow running_sum(Network& net, const Flow& x) {
  const int64_t axis = any_axis(net, x);
  if (x.shape[axis] > 48) return x;
  const Flow y =
      net.map("CumSum", x, {net.builder.integers({axis})}, {{"reverse", net.dice.between(0, 1)}});
  return net.map("Mul", y, {net.builder.scalar(1 / static_cast<float>(x.shape[axis]))});
}

// It may go back into x, as attention over places or channels does.
Flow reduction(Network& net, const Flow& x) {
  Integers axes = {any_axis(net, x)};
  if (axes[0] + 1 < x.rank() && net.dice.one_in(2)) axes.push_back(axes[0] + 1);
  Integers shape = x.shape;
  for (const int64_t axis : axes) shape[axis] = 1;
  Flow y = net.add(net.dice.pick({"ReduceMean", "ReduceMean", "ReduceMax", "ReduceLogSumExp"}),
                   {x.name}, shape, {{"axes", axes}});
  if (net.dice.one_in(4)) return y;
  y = net.map("Sigmoid", y);
  return net.map(net.dice.pick({"Mul", "Add", "Sub"}), x, {y.name});
}

}  // namespace hone::property
