#include "tests/property/random_model.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "tests/property/layers.h"

namespace hone::property {
namespace {

// The same layers twice, on the same filters and matrices where the shapes allow.
Flow repetition(Network& net, const Flow& x) {
  const Dice at_start = net.dice;
  const int64_t odds = std::exchange(net.sharing_odds, 1);
  const auto layer = x.rank() > 2 ? residual_block : dense;
  Flow y = layer(net, x);
  net.dice = at_start;
  y = layer(net, y);
  net.sharing_odds = odds;
  return y;
}

struct Layer {
  Flow (*apply)(Network&, const Flow&);
  int64_t odds;
  int64_t least_rank = 2;
  int64_t most_rank = 4;
};

// clang-format off
constexpr Layer kLayers[] = {
    {convolution, 14, 3},
    {transposed_convolution, 4, 3},
    {pooling, 6, 3},
    {residual_block, 3, 3},
    {inverted_residual, 4, 3},
    {squeeze_and_excite, 3, 3},
    {activation, 4},
    {batch_norm, 3},
    {layer_norm, 3},
    {other_norm, 4},
    {scale_and_shift, 5},
    {join, 8},
    {elementwise_chain, 2},
    {selection, 1},
    {dropout, 1},
    {concatenation, 4},
    {split, 2},
    {slice, 3},
    {padding, 2},
    {tile, 1},
    {gather, 2},
    {resize, 3, 4},
    {transposition, 3, 3},
    {change_of_rank, 4},
    {channel_shuffle, 2, 4},
    {running_sum, 1},
    {reduction, 3},
    {dense, 4},
    {mixing, 3, 3},
    {attention, 6, 3, 3},
    {recurrence, 8, 3, 3},
    {repetition, 1},
};
// clang-format on

Flow any_layer(Network& net, const Flow& x) {
  while (true) {
    const Layer& layer = net.dice.pick_by_odds(kLayers);
    if (x.rank() >= layer.least_rank && x.rank() <= layer.most_rank) return layer.apply(net, x);
  }
}

Integers any_input_shape(Network& net) {
  Dice& dice = net.dice;
  if (dice.one_in(10)) return {1, dice.between(1, 70)};
  Integers shape = {1, dice.pick({1, 2, 3, 3, 4, 7, 8, 9, 16, 17, 24, 32})};
  const int64_t pixels = net.room / std::max<int64_t>(shape[1], 16);
  if (dice.one_in(4)) return {1, shape[1], dice.between(1, std::min<int64_t>(pixels, 140))};
  // Stencils cut lines of over 128 pixels.
  const int64_t side = std::lround(std::sqrt(pixels));
  const int64_t width = dice.one_in(12) ? dice.between(120, 140) : dice.between(1, side + 3);
  return {1, shape[1], dice.between(1, std::clamp<int64_t>(pixels / width, 2, 2 * side)), width};
}

Flow add_input(Network& net, RandomModel& result, const RandomModel::Input& input) {
  Integers declared = input.shape;
  if (!net.fixes_batch) declared[0] = core::kFreeExtent;
  const std::string name =
      net.builder.input(core::text("input_", result.inputs.size()), declared,
                        input.vocabulary > 0 ? core::DataType::kInt64 : core::DataType::kFloat32);
  result.inputs.push_back(input);
  if (input.vocabulary == 0) return net.flows.emplace_back(Flow{name, input.shape});
  const int64_t width = net.dice.pick({1, 5, 16, 24, 33});
  return net.add("Gather", {net.weight({input.vocabulary, width}, 1), name},
                 {1, input.shape[1], width});
}

Flow add_inputs(Network& net, RandomModel& result) {
  const RandomModel::Input input =
      net.dice.one_in(10)
          ? RandomModel::Input{{1, net.dice.between(1, 8)}, net.dice.pick({1, 5, 16, 33})}
          : RandomModel::Input{any_input_shape(net)};
  Flow first = add_input(net, result, input);
  if (!net.dice.one_in(8)) return first;
  return net.map("Add", add_input(net, result, {first.shape}), {first.name});
}

// For each sample, or for each of its pixels.
Flow class_scores(Network& net, const Flow& x, int64_t classes) {
  const bool by_pixel = x.rank() > 2 && net.dice.one_in(3);
  Flow y = by_pixel ? pointwise(net, x, classes)
                    : linear(net, net.add("Flatten", {x.name}, {1, x.size()}), classes);
  if (!by_pixel && net.dice.one_in(2)) return y;
  return net.map(net.dice.pick({"Softmax", "LogSoftmax"}), y, {}, {{"axis", int64_t{1}}});
}

}  // namespace

RandomModel random_model(uint64_t seed) {
  Network net(seed);
  RandomModel result;
  Flow x = add_inputs(net, result);
  std::vector<std::string> outputs;
  const auto add_output = [&](const Flow& flow) {
    if (std::ranges::count(outputs, flow.name) == 0) outputs.push_back(flow.name);
  };
  for (int64_t layers = net.dice.between(1, 8); layers > 0; --layers) {
    x = any_layer(net, x);
    if (!net.dice.one_in(12)) continue;
    // A branch ends, and another starts from anywhere.
    add_output(activation(net, x));
    if (const Flow fork = net.dice.pick(net.flows); fork.rank() <= 4) x = fork;
  }
  if (net.dice.one_in(2)) result.classes = net.dice.pick({2, 3, 10, 17});
  if (result.classes > 0) {
    x = class_scores(net, x, result.classes);
  } else if (net.dice.one_in(2) || !net.has_weights()) {
    x = x.rank() > 2 ? convolution(net, x) : dense(net, x);
  }
  std::erase(outputs, x.name);
  outputs.insert(outputs.begin(), x.name);
  // Even a tensor from the middle of what would be fused.
  if (net.dice.one_in(4)) add_output(net.dice.pick(net.flows));
  result.model = net.finish(outputs);
  return result;
}

}  // namespace hone::property
