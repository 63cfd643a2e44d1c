#include <numeric>

#include "runtime/kernel_arguments.h"
#include "runtime/vulkan/kernels/images.h"

namespace hone::core::vulkan {
namespace {

constexpr int64_t kSlotFloats = 12;

Parameters scaled_parameters(const Site& site, const Scaled& x) {
  return Parameters::of(site.read(x.image), site.read(x.scale), site.read(x.shift));
}

}  // namespace

Parameters source_parameters(const Site& site, const Prologue& prologue) {
  const Value& x = site.graph.values[prologue.x.image];
  const int64_t pixels = x.shape[2] * x.shape[3];
  const Integers& strides = x.layout.strides;
  Parameters source = scaled_parameters(site, prologue.x);
  source.add(site.read(prologue.second.image), site.read(prologue.second.scale),
             site.read(prologue.sample_scale), site.read(prologue.sample_shift),
             x.shape[0] * pixels, x.shape[0], x.shape[1], prologue.is_strided,
             Parameters::of(strides[0], strides[1], strides[2], strides[3]), Divisor{pixels},
             Divisor{x.shape[3]}, unary_parameters(prologue.activation));
  return source;
}

Sink::Sink(Site& site, const Shape& shape, const Operand& y)
    : site_(site), y_(y), rows_(shape[0] * shape[2] * shape[3]), quads_(divide_up(shape[1], 4)) {}

Sink::Sink(Site& site, const Shape& shape, int64_t slots)
    : Sink(site, shape, site.write(site.launch.epilogue->y)) {
  epilogue_ = *site.launch.epilogue;
  slots_ = slots;
  if (epilogue_.reduction) sums_ = site.scratch(quads_ * slots * kSlotFloats);
}

Parameters Sink::slot_parameters(const Operand& operand) const {
  return Parameters::of(
      operand, slots_,
      epilogue_.reduction && epilogue_.reduction->as<BatchStatistics>() != nullptr);
}

Parameters Sink::parameters() const {
  const std::optional<Node>& node = epilogue_.reduction;
  const bool has_products = node && node->as<BatchGradientSums>() != nullptr;
  return Parameters::of(y_, site_.read(epilogue_.scale), site_.read(epilogue_.shift), rows_, quads_,
                        site_.read(has_products ? node->inputs[1] : kNoValue),
                        site_.read(has_products ? node->inputs[3] : kNoValue),
                        scaled_parameters(site_, epilogue_.addend),
                        scaled_parameters(site_, epilogue_.gate),
                        unary_parameters(epilogue_.activation), slot_parameters(sums_));
}

void Sink::finish() const {
  site_.work.name += describe(epilogue_);
  if (!epilogue_.reduction) return;
  const Node& node = *epilogue_.reduction;
  const auto in = [&](size_t index) { return site_.read(node.inputs[index]); };
  const auto out = [&](size_t index) { return site_.write(node.outputs[index]); };
  const auto merge = [&](const auto&... fields) {
    site_.dispatch({Shader::kFinishSums}, quads_, slot_parameters(for_reading(sums_)), fields...);
  };
  const Operand none;
  if (const auto* forward = node.as<BatchStatistics>()) {
    merge(forward->epsilon, in(1), in(2), out(2), out(3), out(0), out(1));
  } else if (const auto* backward = node.as<BatchGradientSums>()) {
    merge(backward->epsilon, in(2), none, in(3), in(4), out(0), out(1), out(2), out(3), out(4));
  } else {
    merge(node.as<Sum>()->factor, none, none, none, none, out(0));
  }
}

Sliding::Sliding(const Site& site, const kernels::ConvShape& shape, int64_t width)
    : is_backward(site.launch.node.as<ConvDataGrad>() != nullptr ||
                  site.launch.node.as<MaxPoolGrad>() != nullptr ||
                  site.launch.node.as<SumPoolGrad>() != nullptr),
      places(shape.batch) {
  const auto add_axis = [&](const kernels::WindowAxis& axis, int64_t results) {
    const int64_t source = is_backward ? axis.output : axis.input;
    const int64_t target = is_backward ? axis.input : axis.output;
    const int64_t own_phases = is_backward ? axis.stride : 1;
    const int64_t period = is_backward ? axis.stride / std::gcd(axis.stride, axis.dilation) : 0;
    const int64_t steps = divide_up(target, own_phases * results);
    parameters.add(Parameters::of(source, target, axis.size, axis.stride, axis.dilation, axis.pad,
                                  own_phases, period, Divisor{steps}));
    phases *= own_phases;
    places *= steps;
    taps *= is_backward ? divide_up(axis.size, period) : axis.size;
  };
  add_axis(shape.height, 1);
  add_axis(shape.width, width);
}

}  // namespace hone::core::vulkan
