#include <cmath>
#include <numeric>

#include "tests/property/layers.h"

namespace hone::property {
namespace {

// Without the batch axis, as exporters write it.
Integers by_channel(const Flow& x) {
  Integers shape(x.rank() - 1, 1);
  shape[0] = x.shape[1];
  return shape;
}

Flow in_either_order(Network& net, const std::string& type, const Flow& x, const std::string& y) {
  return net.dice.one_in(2) ? net.map(type, x, {y}) : net.add(type, {y, x.name}, x.shape);
}

Flow spelled_gelu(Network& net, const Flow& x) {
  Flow y = net.map("Erf", net.map("Div", x, {net.builder.scalar(std::sqrt(2.0F))}));
  y = net.map("Add", y, {net.builder.scalar(1)});
  y = net.map("Mul", x, {y.name});
  return net.map("Mul", y, {net.builder.scalar(0.5F)});
}

Flow spelled_layer_norm(Network& net, const Flow& x) {
  const auto mean = [&](const Flow& of) {
    return net.add("ReduceMean", {of.name}, x.shape_with(x.rank() - 1, 1),
                   {{"axes", Integers{-1}}});
  };
  const Flow deviation = net.map("Sub", x, {mean(x).name});
  const Flow variance = mean(net.map("Pow", deviation, {net.builder.scalar(2)}));
  const Flow spread = net.map("Sqrt", net.map("Add", variance, {net.builder.scalar(1e-3F)}));
  return net.map("Div", deviation, {spread.name});
}

// As PyTorch exports it.
Flow spelled_group_norm(Network& net, const Flow& x) {
  const int64_t groups = std::gcd(x.shape[1], net.dice.pick({1, 2, 3, 4, 8}));
  Flow y = net.reshape(x, {1, groups, x.size() / groups});
  y = net.map("InstanceNormalization", y,
              {net.builder.floats({groups}, std::vector(groups, 1.0F)),
               net.builder.floats({groups}, std::vector(groups, 0.0F))},
              {{"epsilon", 1e-3F}});
  return scale_and_shift(net, net.reshape(y, x.shape));
}

}  // namespace

Flow activation(Network& net, const Flow& x) {
  switch (net.dice.between(0, 9)) {
    case 0:
      return net.map("Clip", x, {net.builder.scalar(0), net.builder.scalar(1.5F)});
    case 1:
      return in_either_order(net, "Mul", x, net.map("Sigmoid", x).name);
    case 2:
      return net.dice.one_in(2) ? spelled_gelu(net, x)
                                : net.map("PRelu", x, {net.bias(by_channel(x))});
    case 3:
    case 4:
      return net.map(net.dice.pick({"LeakyRelu", "Elu", "Selu", "Sigmoid", "HardSigmoid", "Tanh",
                                    "Softplus", "Softsign", "Abs", "Sin"}),
                     x);
    default:
      return net.map(net.dice.pick({"Relu", "Relu", "HardSwish"}), x);
  }
}

Flow batch_norm(Network& net, const Flow& x) {
  const Integers shape = {x.shape[1]};
  const float epsilon = net.dice.pick({1e-5F, 1e-3F});
  return net.map("BatchNormalization", x,
                 {net.scale(shape), net.bias(shape), net.bias(shape), net.scale(shape)},
                 {{"epsilon", epsilon}});
}

Flow norm_and_activation(Network& net, const Flow& x) {
  const Flow y = net.dice.one_in(3) ? x : batch_norm(net, x);
  return net.dice.one_in(4) ? y : activation(net, y);
}

// Along the last axis, which may be the channels between two Transposes.
Flow layer_norm(Network& net, const Flow& x) {
  const bool across_channels = x.rank() == 4 && net.dice.one_in(2);
  Flow y = across_channels ? net.transpose(x, {0, 2, 3, 1}) : x;
  const Integers shape = {y.shape.back()};
  if (net.dice.one_in(2)) {
    y = net.map("LayerNormalization", y, {net.scale(shape), net.bias(shape)}, {{"epsilon", 1e-3F}});
  } else {
    y = spelled_layer_norm(net, y);
    y = net.map("Mul", y, {net.scale(shape)});
  }
  if (!across_channels) return y;
  if (net.dice.one_in(2)) y = dense(net, y);
  return net.transpose(y, {0, 3, 1, 2});
}

Flow other_norm(Network& net, const Flow& x) {
  const Integers shape = {x.shape[1]};
  if (x.rank() > 2 && net.dice.one_in(3)) return spelled_group_norm(net, x);
  if (x.rank() > 2 && net.dice.one_in(2)) {
    return net.map("InstanceNormalization", x, {net.scale(shape), net.bias(shape)},
                   {{"epsilon", 1e-3F}});
  }
  const int64_t axis = net.dice.between(1, x.rank() - 1);
  return net.map(net.dice.pick({"Softmax", "LogSoftmax"}), x, {}, {{"axis", axis}});
}

Flow scale_and_shift(Network& net, const Flow& x) {
  const Integers shape = net.dice.pick(
      {by_channel(x), by_channel(x), by_channel(x), x.shape, Integers{x.shape.back()}, Integers{}});
  Flow y = x;
  if (!net.dice.one_in(4)) y = in_either_order(net, "Mul", y, net.scale(shape));
  if (!net.dice.one_in(4)) y = in_either_order(net, "Add", y, net.bias(shape));
  if (net.dice.one_in(6)) y = net.map("Div", y, {net.scale(shape)});
  return y;
}

Flow join(Network& net, const Flow& x) {
  Flow other = net.relative_of(x);
  if (net.dice.one_in(3)) other = scale_and_shift(net, other);
  const std::string type = net.dice.pick({"Add", "Add", "Add", "Sub", "Mul", "Max", "Sum"});
  // A product could grow without bound, and a difference be all zeros.
  if (type == "Mul" || (type == "Sub" && other.name == x.name)) other = net.map("Tanh", other);
  return in_either_order(net, type, x, other.name);
}

Flow elementwise_chain(Network& net, const Flow& x) {
  Flow y = x;
  for (int64_t links = net.dice.between(3, 8); links > 0; --links) {
    y = net.dice.pick({activation, activation, scale_and_shift, join})(net, y);
  }
  return y;
}

// By a mask that the file holds, along the last axis.
Flow selection(Network& net, const Flow& x) {
  std::vector<std::byte> picks(x.shape.back());
  for (std::byte& pick : picks) pick = static_cast<std::byte>(net.dice.between(0, 1));
  const std::string mask = net.builder.constant(core::text("mask_", net.flows.size()),
                                                {core::DataType::kBool, {x.shape.back()}, picks});
  return net.add("Where", {mask, x.name, net.relative_of(x).name}, x.shape);
}

Flow dropout(Network& net, const Flow& x) {
  return net.map("Dropout", x, {net.builder.scalar(0.25F)});
}

}  // namespace hone::property
