#include <algorithm>
#include <numeric>

#include "tests/property/layers.h"

namespace hone::property {
namespace {

// How a window moves along one axis.
struct Slide {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t before = 0;
  int64_t after = 0;

  [[nodiscard]] int64_t reach() const { return (size - 1) * dilation + 1; }
  // How far it can move.
  [[nodiscard]] int64_t play(int64_t extent) const { return extent + before + after - reach(); }
};

using Slides = std::vector<Slide>;

Slides centred(const Flow& x, int64_t size, int64_t stride = 1) {
  return Slides(x.rank() - 2, {size, stride, 1, size / 2, size / 2});
}

// Each axis has its own size, stride, dilation and pads.
Slides any_slides(Dice& dice, const Flow& x, bool dilates = true) {
  Slides slides;
  while (std::ssize(slides) < x.rank() - 2) {
    Slide slide = {dice.pick({1, 2, 3, 3, 4, 5}), dice.pick({1, 1, 1, 2, 2, 3})};
    if (dilates) slide.dilation = dice.pick({1, 1, 1, 2, 3});
    slide.before = dice.between(0, slide.size - 1);
    slide.after = dice.between(0, slide.size - 1);
    if (slide.play(x.shape[2 + slides.size()]) >= 0) slides.push_back(slide);
  }
  return slides;
}

Integers each(const Slides& slides, int64_t Slide::*field, Integers ahead = {}) {
  for (const Slide& slide : slides) ahead.push_back(slide.*field);
  return ahead;
}

Attributes window_attributes(const Slides& slides) {
  return {{"kernel_shape", each(slides, &Slide::size)},
          {"strides", each(slides, &Slide::stride)},
          {"pads", each(slides, &Slide::after, each(slides, &Slide::before))}};
}

Integers slid_shape(const Flow& x, const Slides& slides, int64_t channels) {
  Integers shape = {1, channels};
  for (const Slide& slide : slides) {
    shape.push_back(slide.play(x.shape[shape.size()]) / slide.stride + 1);
  }
  return shape;
}

Flow apply_filter(Network& net, const std::string& type, const Flow& x, const Integers& filter,
                  const Integers& shape, Attributes attributes) {
  std::vector inputs = {x.name, net.weight(filter, core::element_count(filter) / shape[1])};
  if (net.dice.one_in(2)) inputs.push_back(net.bias({shape[1]}));
  return net.add(type, inputs, shape, std::move(attributes));
}

Flow conv(Network& net, const Flow& x, int64_t channels, const Slides& slides, int64_t groups = 1) {
  Attributes attributes = window_attributes(slides);
  attributes.insert({{"dilations", each(slides, &Slide::dilation)}, {"group", groups}});
  return apply_filter(net, "Conv", x, each(slides, &Slide::size, {channels, x.shape[1] / groups}),
                      slid_shape(x, slides, channels), attributes);
}

// One group, one for each channel, or something between.
int64_t any_groups(Dice& dice, const Flow& x) {
  return std::gcd(x.shape[1], dice.pick({1, 1, 1, 2, 3, 4, 8, 0, 0}));
}

int64_t channels_in_groups(Network& net, const Flow& x, int64_t groups) {
  if (groups == x.shape[1] && !net.dice.one_in(3)) return groups;
  return std::max<int64_t>(net.extent_for(x, 1) / groups, 1) * groups;
}

Flow global_average(Network& net, const Flow& x) {
  Integers shape(x.rank(), 1);
  shape[1] = x.shape[1];
  return net.add("GlobalAveragePool", {x.name}, shape);
}

}  // namespace

Flow pointwise(Network& net, const Flow& x, int64_t channels) {
  return conv(net, x, channels, centred(x, 1));
}

Flow convolution(Network& net, const Flow& x) {
  const int64_t groups = any_groups(net.dice, x);
  Slides slides = any_slides(net.dice, x);
  if (net.dice.one_in(2)) slides = centred(x, net.dice.pick({1, 3, 3}));
  if (net.dice.one_in(4)) {  // Winograd's
    const int64_t size = net.dice.pick({3, 5});
    for (Slide& slide : slides) {
      slide = {size, 1, net.dice.pick({1, 1, 2, 3})};
      slide.before = slide.reach() / 2 + net.dice.between(0, 2);
      slide.after = slide.reach() / 2 + net.dice.between(0, 1);
    }
  }
  return norm_and_activation(net, conv(net, x, channels_in_groups(net, x, groups), slides, groups));
}

Flow transposed_convolution(Network& net, const Flow& x) {
  const int64_t groups = any_groups(net.dice, x);
  const Slides slides = net.dice.one_in(4) ? centred(x, 3) : any_slides(net.dice, x);
  Integers shape = {1, channels_in_groups(net, x, groups)};
  Integers extras;
  for (const Slide& slide : slides) {
    extras.push_back(net.dice.between(0, slide.stride - 1));
    shape.push_back((x.shape[shape.size()] - 1) * slide.stride - slide.play(0) + extras.back());
  }
  if (std::ranges::min(shape) < 1 || core::element_count(shape) > 2 * net.room) return x;
  Attributes attributes = window_attributes(slides);
  attributes.insert({{"dilations", each(slides, &Slide::dilation)},
                     {"group", groups},
                     {"output_padding", extras}});
  const Integers filter = each(slides, &Slide::size, {x.shape[1], shape[1] / groups});
  return norm_and_activation(net, apply_filter(net, "ConvTranspose", x, filter, shape, attributes));
}

Flow pooling(Network& net, const Flow& x) {
  if (net.dice.one_in(6)) return global_average(net, x);
  const Slides slides = any_slides(net.dice, x, false);
  Integers shape = slid_shape(x, slides, x.shape[1]);
  Attributes attributes = window_attributes(slides);
  // Runtimes differ on a last window that would start in the padding.
  const auto has_no_such_window = [](const Slide& s) { return s.after + s.stride <= s.size; };
  if (net.dice.one_in(2) && std::ranges::all_of(slides, has_no_such_window)) {
    attributes["ceil_mode"] = int64_t{1};
    for (int64_t axis = 2; axis < x.rank(); ++axis) {
      if (slides[axis - 2].play(x.shape[axis]) % slides[axis - 2].stride != 0) ++shape[axis];
    }
  }
  if (net.dice.one_in(2)) return net.add("MaxPool", {x.name}, shape, attributes);
  attributes["count_include_pad"] = net.dice.between(0, 1);
  return net.add("AveragePool", {x.name}, shape, attributes);
}

Flow residual_block(Network& net, const Flow& x) {
  const int64_t channels = net.dice.one_in(2) ? x.shape[1] : net.extent_for(x, 1);
  const int64_t stride = net.dice.pick({1, 1, 2});
  Flow y = norm_and_activation(net, conv(net, x, channels, centred(x, 3, stride)));
  y = conv(net, y, channels, centred(x, 3));
  if (!net.dice.one_in(3)) y = batch_norm(net, y);
  const Flow shortcut =
      y.shape == x.shape ? x : batch_norm(net, conv(net, x, channels, centred(x, 1, stride)));
  return activation(net, net.map("Add", y, {shortcut.name}));
}

Flow inverted_residual(Network& net, const Flow& x) {
  const int64_t wide = std::max(net.extent_for(x, 1), x.shape[1] + 1);
  Flow y = norm_and_activation(net, pointwise(net, x, wide));
  const Slides slides = net.dice.one_in(3) ? any_slides(net.dice, x) : centred(x, 3);
  y = norm_and_activation(net, conv(net, y, wide, slides, wide));
  if (net.dice.one_in(3)) y = squeeze_and_excite(net, y);
  y = batch_norm(net, pointwise(net, y, x.shape[1]));
  return y.shape == x.shape ? net.map("Add", x, {y.name}) : y;
}

Flow squeeze_and_excite(Network& net, const Flow& x) {
  Flow gate = global_average(net, x);
  gate = activation(net, pointwise(net, gate, net.dice.between(1, 9)));
  gate = pointwise(net, gate, x.shape[1]);
  gate = net.map(net.dice.pick({"Sigmoid", "HardSigmoid"}), gate);
  const Flow y = net.map("Mul", x, {gate.name});
  return net.dice.one_in(4) ? net.map("Add", y, {gate.name}) : y;
}

}  // namespace hone::property
