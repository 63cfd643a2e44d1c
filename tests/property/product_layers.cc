#include <numeric>

#include "tests/property/layers.h"

namespace hone::property {

Flow linear(Network& net, const Flow& x, int64_t features) {
  const int64_t depth = x.shape.back();
  const Integers shape = x.shape_with(x.rank() - 1, features);
  const bool transposes = net.dice.one_in(2);
  std::string matrix =
      net.weight(transposes ? Integers{features, depth} : Integers{depth, features}, depth);
  if (x.rank() == 2 && !net.dice.one_in(3)) {
    const float alpha = net.dice.pick({1.0F, 1.0F, 0.5F});
    return net.add("Gemm", {x.name, matrix, net.bias({features})}, shape,
                   {{"transB", int64_t{transposes}}, {"alpha", alpha}});
  }
  if (transposes) matrix = net.builder.add("Transpose", {matrix});
  const Flow y = net.add("MatMul", {x.name, matrix}, shape);
  return net.dice.one_in(3) ? y : net.map("Add", y, {net.bias({features})});
}

Flow dense(Network& net, const Flow& x) {
  const int64_t features = net.extent_for(x, x.rank() - 1);
  const Flow y = linear(net, x, features);
  return x.rank() == 2 || net.dice.one_in(4) ? norm_and_activation(net, y) : activation(net, y);
}

// Attention with no weights, straight on whatever layouts its operands have.
Flow mixing(Network& net, const Flow& x) {
  const int64_t last = x.rank() - 1;
  const Integers shape = x.shape_with(last, x.shape[last - 1]);
  if (core::element_count(shape) > 2 * net.room) return x;
  Integers order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[last - 1], order[last]);
  Flow y = net.add("MatMul", {x.name, net.transpose(net.relative_of(x), order).name}, shape);
  y = net.map("Mul", y, {net.builder.scalar(1 / static_cast<float>(x.shape[last]))});
  return net.add("MatMul", {net.map("Softmax", y).name, x.name}, x.shape);
}

Flow attention(Network& net, const Flow& x) {
  const int64_t tokens = x.shape[1];
  const int64_t width = net.extent_for(x, 2);
  const int64_t heads = std::gcd(width, net.dice.between(1, 4));
  if (heads * tokens * tokens > 2 * net.room) return x;
  const auto project = [&](const Integers& order) {
    const Flow y = linear(net, x, width);
    return net.transpose(net.reshape(y, {1, tokens, heads, width / heads}), order);
  };
  const Flow queries = project({0, 2, 1, 3});
  const Flow keys = project({0, 2, 3, 1});
  const Flow values = project({0, 2, 1, 3});
  Flow y = net.add("MatMul", {queries.name, keys.name}, {1, heads, tokens, tokens});
  y = net.map("Softmax", net.map("Mul", y, {net.builder.scalar(0.25F)}));
  y = net.add("MatMul", {y.name, values.name}, values.shape);
  y = net.reshape(net.transpose(y, {0, 2, 1, 3}), {1, tokens, width});
  return net.map("Add", x, {linear(net, y, x.shape[2]).name});
}

// Time comes first inside, so those tensors are no Flows.
Flow recurrence(Network& net, const Flow& x) {
  if (x.shape[1] > 8) return x;
  const bool is_lstm = !net.dice.one_in(4);
  const std::string direction = net.dice.pick({"forward", "reverse", "bidirectional"});
  const int64_t ways = direction == "bidirectional" ? 2 : 1;
  const int64_t hidden = net.dice.pick({3, 16, 16, 17, 32});
  const int64_t rows = (is_lstm ? 4 : 3) * hidden;
  Attributes attributes = {{"direction", direction}, {"hidden_size", hidden}};
  if (!is_lstm) attributes["linear_before_reset"] = net.dice.between(0, 1);
  std::string y = net.builder.add("Transpose", {x.name}, {{"perm", Integers{1, 0, 2}}});
  y = net.builder.add(is_lstm ? "LSTM" : "GRU",
                      {y, net.weight({ways, rows, x.shape[2]}, x.shape[2]),
                       net.weight({ways, rows, hidden}, hidden), net.bias({ways, 2 * rows})},
                      attributes);
  const Flow states =
      net.add("Transpose", {y}, {1, x.shape[1], ways, hidden}, {{"perm", Integers{2, 0, 1, 3}}});
  return net.reshape(states, {1, x.shape[1], ways * hidden});
}

}  // namespace hone::property
