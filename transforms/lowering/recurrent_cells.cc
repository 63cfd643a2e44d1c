#include "transforms/lowering/recurrent_cells.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "transforms/lowering/compose.h"

namespace hone::core {
namespace {

struct GateFunction {
  std::string_view name;
  Unary unary;  // with ONNX's defaults
  int parameters;
};

constexpr GateFunction kGateFunctions[] = {
    {"Affine", {UnaryFunction::kAffine, 1, 0}, 2},
    {"Elu", {UnaryFunction::kElu, 1}, 1},
    {"HardSigmoid", {UnaryFunction::kHardSigmoid, 0.2F, 0.5F}, 2},
    {"LeakyRelu", {UnaryFunction::kLeakyRelu, 0.01F}, 1},
    {"Relu", {UnaryFunction::kClip, 0, kUnbounded}, 0},
    {"Sigmoid", {UnaryFunction::kSigmoid}, 0},
    {"Softplus", {UnaryFunction::kSoftplus}, 0},
    {"Tanh", {UnaryFunction::kTanh}, 0},
};

}  // namespace

Operand with_wider_gates(Builder& builder, const Operand& x, int axis, int64_t gates,
                         int64_t width) {
  const int64_t hidden = x.shape[axis] / gates;
  if (hidden == width) return x;
  Shape shape = x.shape;
  shape[axis] = hidden;
  shape.insert(shape.begin() + axis, gates);
  const Operand wider = padded(builder, builder.reshape(x, shape), axis + 1, 0, width - hidden);
  return merged(builder, wider, axis, axis + 2);
}

std::vector<Unary> read_gate_functions(const Context& context,
                                       const std::vector<std::string>& defaults,
                                       int64_t directions) {
  std::vector<std::string> names = defaults;
  if (directions == 2) names.insert(names.end(), defaults.begin(), defaults.end());
  const size_t count = names.size();
  names = context.attribute("activations", names);
  if (names.size() < count) fail(ErrorKind::kBadFile, "it takes ", count, " activations");
  const auto alphas = context.attribute("activation_alpha", std::vector<float>{});
  const auto betas = context.attribute("activation_beta", std::vector<float>{});
  auto alpha = alphas.begin();
  auto beta = betas.begin();
  std::vector<Unary> functions;
  for (const std::string& name : names) {
    const auto* found = std::ranges::find(kGateFunctions, name, &GateFunction::name);
    if (found == std::end(kGateFunctions))
      fail(ErrorKind::kUnsupported, "the activation \"", name, "\" is not supported");
    Unary& function = functions.emplace_back(found->unary);
    if (found->parameters > 0 && alpha != alphas.end()) function.alpha = *alpha++;
    if (found->parameters > 1 && beta != betas.end()) function.beta = *beta++;
  }
  return functions;
}

Direction::Direction(Context& context, int64_t index, int64_t hidden,
                     std::span<const Unary> functions)
    : context_(context),
      hidden_(hidden),
      functions_(functions),
      input_weights_(own(1, index)),
      weights_(with_wider_gates(context, own(2, index), 1, 1, hidden)) {
  const int64_t width = weights_.shape[0];
  if (context.has_input(3)) {
    const Operand biases = own(3, index);
    bias_ = sliced(context, biases, 1, 0, width);
    const Operand second = sliced(context, biases, 1, width, width);
    if (resets_after_product()) {
      recurrent_bias_ = second;
    } else {
      bias_ = plus(*bias_, second);
    }
  }
  if (context.has_input(7)) peepholes_ = own(7, index);
  if (context.op().type == "GRU" && !resets_after_product()) {
    candidate_weights_ = sliced(context, weights_, 0, 2 * hidden, hidden);
    weights_ = sliced(context, weights_, 0, 0, 2 * hidden);
  }
}

Operand Direction::project(const Operand& x) { return product(x, input_weights_, bias_); }

bool Direction::is_usual_lstm() const {
  using enum UnaryFunction;
  return context_.op().type == "LSTM" && !peepholes_ && !context_.flag("input_forget") &&
         !context_.op().attributes.contains("clip") && !context_.output_is_read(2) &&
         std::ranges::equal(functions_.first(3), std::array{kSigmoid, kTanh, kTanh}, {},
                            &Unary::function);
}

Operand Direction::lstm_sequence(const Lstm& lstm, const Operand& projected, const States& states) {
  return context_.apply(lstm, {projected, weights_, states[0], states[1]});
}

States Direction::rnn_step(const Operand& projected, const States& states) {
  return {activated(0, plus(product(states[0], weights_), projected))};
}

States Direction::gru_step(const Operand& projected, const States& states) {
  const Operand& h = states[0];
  const Operand recurrent = product(h, weights_, recurrent_bias_);
  const auto gate = [&](int index) {
    return activated(0, plus(part(recurrent, index), part(projected, index)));
  };
  const Operand update = gate(0);
  const Operand reset = gate(1);
  const Operand past = candidate_weights_ ? product(times(reset, h), *candidate_weights_)
                                          : times(reset, part(recurrent, 2));
  const Operand candidate = activated(1, plus(past, part(projected, 2)));
  return {plus(candidate, times(update, context_.binary(BinaryFunction::kSubtract, h, candidate)))};
}

States Direction::lstm_step(const Operand& projected, const States& states) {
  const Operand sums = plus(product(states[0], weights_), projected);
  const auto gate = [&](int index, const Operand& cell) {
    const Operand sum = part(sums, index);
    return activated(0, peepholes_ ? plus(sum, times(cell, part(*peepholes_, index))) : sum);
  };
  const Operand input = gate(0, states[1]);
  const Operand forget =
      context_.flag("input_forget") ? complement(context_, input) : gate(2, states[1]);
  const Operand cell = plus(times(forget, states[1]), times(input, activated(1, part(sums, 3))));
  return {times(gate(1, cell), context_.unary(functions_[2], cell)), cell};
}

bool Direction::resets_after_product() const { return context_.flag("linear_before_reset"); }

Operand Direction::own(size_t input, int64_t index) {
  Operand mine = sliced(context_, context_.input(input), 0, index, 1);
  const int64_t gates = mine.shape[1] / context_.input(2).shape[2];
  mine = with_wider_gates(context_, mine, 1, gates, hidden_);
  return context_.reshape(mine, {mine.shape[mine.rank() - 2], mine.shape.back(), 1, 1});
}

Operand Direction::plus(const Operand& a, const Operand& b) {
  return context_.binary(BinaryFunction::kAdd, a, b);
}
Operand Direction::times(const Operand& a, const Operand& b) {
  return context_.binary(BinaryFunction::kMultiply, a, b);
}
Operand Direction::part(const Operand& gates, int index) {
  return sliced(context_, gates, 1, index * hidden_, hidden_);
}

Operand Direction::product(const Operand& x, const Operand& filter,
                           const std::optional<Operand>& bias) {
  const Operand y = context_.apply(Conv{}, {x, filter});
  return bias ? plus(y, *bias) : y;
}

Operand Direction::activated(size_t function, const Operand& x) {
  const std::optional<float> clip = context_.op().find<float>("clip");
  return context_.unary(functions_[function], clip ? clipped(context_, x, -*clip, *clip) : x);
}

}  // namespace hone::core
