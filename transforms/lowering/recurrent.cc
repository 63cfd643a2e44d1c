// LSTM, GRU and RNN. The inputs of all time steps go through one product, and a step's values are
// images [samples, features, 1, 1]. The steps are unrolled, except those of the usual LSTM.

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "transforms/lowering/compose.h"
#include "transforms/lowering/operator_table.h"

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

// The functions of all directions, end to end. Each takes the next alpha and beta if it has any.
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

using States = std::vector<Operand>;  // the hidden state, and an LSTM's cell state

// With zeros after each of so many gates of an axis, up to `width`.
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

// One direction of a layer: its weights, and the step of each kind of cell.
class Direction {
 public:
  Direction(Context& context, int64_t index, int64_t hidden, std::span<const Unary> functions)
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

  Operand project(const Operand& x) { return product(x, input_weights_, bias_); }

  // Whether the Lstm primitive can give all that is asked.
  [[nodiscard]] bool is_usual_lstm() const {
    using enum UnaryFunction;
    return context_.op().type == "LSTM" && !peepholes_ && !context_.flag("input_forget") &&
           !context_.op().attributes.contains("clip") && !context_.output_is_read(2) &&
           std::ranges::equal(functions_.first(3), std::array{kSigmoid, kTanh, kTanh}, {},
                              &Unary::function);
  }

  Operand lstm_sequence(const Lstm& lstm, const Operand& projected, const States& states) {
    return context_.apply(lstm, {projected, weights_, states[0], states[1]});
  }

  States rnn_step(const Operand& projected, const States& states) {
    return {activated(0, plus(product(states[0], weights_), projected))};
  }

  // The gates are update, reset and candidate.
  States gru_step(const Operand& projected, const States& states) {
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
    return {
        plus(candidate, times(update, context_.binary(BinaryFunction::kSubtract, h, candidate)))};
  }

  // The gates are input, output, forget and candidate.
  States lstm_step(const Operand& projected, const States& states) {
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

 private:
  [[nodiscard]] bool resets_after_product() const { return context_.flag("linear_before_reset"); }

  // This direction's matrix as a filter, or its vector as [1, length, 1, 1], with wide gates.
  Operand own(size_t input, int64_t index) {
    Operand mine = sliced(context_, context_.input(input), 0, index, 1);
    const int64_t gates = mine.shape[1] / context_.input(2).shape[2];
    mine = with_wider_gates(context_, mine, 1, gates, hidden_);
    return context_.reshape(mine, {mine.shape[mine.rank() - 2], mine.shape.back(), 1, 1});
  }

  Operand plus(const Operand& a, const Operand& b) {
    return context_.binary(BinaryFunction::kAdd, a, b);
  }
  Operand times(const Operand& a, const Operand& b) {
    return context_.binary(BinaryFunction::kMultiply, a, b);
  }
  Operand part(const Operand& gates, int index) {
    return sliced(context_, gates, 1, index * hidden_, hidden_);
  }

  Operand product(const Operand& x, const Operand& filter,
                  const std::optional<Operand>& bias = {}) {
    const Operand y = context_.apply(Conv{}, {x, filter});
    return bias ? plus(y, *bias) : y;
  }

  Operand activated(size_t function, const Operand& x) {
    const std::optional<float> clip = context_.op().find<float>("clip");
    return context_.unary(functions_[function], clip ? clipped(context_, x, -*clip, *clip) : x);
  }

  Context& context_;
  int64_t hidden_;
  std::span<const Unary> functions_;
  Operand input_weights_;
  Operand weights_;
  std::optional<Operand> bias_;
  std::optional<Operand> recurrent_bias_;
  std::optional<Operand> candidate_weights_;
  std::optional<Operand> peepholes_;
};

struct CellKind {
  int64_t gates;
  size_t states;
  std::vector<std::string> functions;
  States (Direction::*step)(const Operand&, const States&);
};

class RecurrentLayer {
 public:
  RecurrentLayer(Context& context, CellKind kind)
      : context_(context),
        kind_(std::move(kind)),
        order_(context.attribute<std::string>("direction", "forward")),
        directions_(order_ == "bidirectional" ? 2 : 1),
        x_(time_first(context.input(0))) {
    // An axis that the file leaves free may turn out to be time.
    if (context.batch_size().free && x_.batch && x_.batch->axis == 0) x_.batch.reset();
    context.forbid_batch_on(x_, {0, 2});
    steps_ = x_.shape[0];
    samples_ = x_.shape[1];
    hidden_ = context.input(2).rank() == 3 ? context.input(2).shape[2] : 0;
    // Features with no weights fill each gate's last block. Only an offset could let them grow.
    wide_ =
        context.op().attributes.contains("activation_beta") ? hidden_ : round_up(hidden_, kBlock);
    const int64_t width = kind_.gates * hidden_;
    require_weights(1, {directions_, width, x_.shape[2]});
    require_weights(2, {directions_, width, hidden_});
    require_weights(3, {directions_, 2 * width});
    require_weights(7, {directions_, 3 * hidden_});
    if (x_.size() == 0 || hidden_ == 0 ||
        (order_ != "forward" && order_ != "reverse" && directions_ == 1)) {
      fail(ErrorKind::kBadFile, "it cannot run \"", order_, "\" over ", steps_, " steps");
    }
  }

  void lower() {
    const std::vector<Unary> functions =
        read_gate_functions(context_, kind_.functions, directions_);
    std::vector<Operand> sequences;
    std::vector<std::vector<Operand>> finals(kind_.states);
    for (int64_t index = 0; index < directions_; ++index) {
      Direction direction(context_, index, wide_,
                          std::span(functions).subspan(index * kind_.functions.size()));
      States states;
      for (size_t i = 0; i < kind_.states; ++i) states.push_back(initial_state(5 + i, index));
      sequences.push_back(narrowed(unroll(direction, index == 1 || order_ == "reverse", states)));
      for (size_t i = 0; i < kind_.states; ++i)
        finals[i].push_back(narrowed(merged(context_, states[i], 1, 4)));
    }
    const bool batch_first = context_.flag("layout");
    const Operand y = side_by_side(sequences, {steps_, samples_, directions_, hidden_});
    context_.set_output(context_.transpose(y, batch_first ? Order{1, 0, 2, 3} : Order{0, 2, 1, 3}));
    for (size_t i = 0; i < kind_.states; ++i) {
      const Operand last = side_by_side(finals[i], {samples_, directions_, hidden_});
      context_.set_output(batch_first ? last : context_.transpose(last, {1, 0, 2}), 1 + i);
    }
  }

 private:
  Operand time_first(const Operand& x) {
    if (x.rank() != 3) fail(ErrorKind::kInvalidArgument, to_string(x.shape), " has to have 3 axes");
    return context_.flag("layout") ? context_.transpose(x, {1, 0, 2}) : x;
  }

  Operand narrowed(const Operand& x) { return sliced(context_, x, x.rank() - 1, 0, hidden_); }

  void require_weights(size_t index, const Shape& shape) {
    if (!context_.has_input(index)) return;
    const Operand weights = context_.input(index);
    if (weights.batch) context_.fail_mixing_samples();
    if (weights.shape != shape) {
      fail(ErrorKind::kInvalidArgument, "input ", index, " is ", to_string(weights.shape),
           ", and has to be ", to_string(shape));
    }
  }

  Operand initial_state(size_t input, int64_t direction) {
    Operand state = context_.scalar(0);
    if (context_.has_input(input)) {
      const Operand all = time_first(context_.input(input));
      // Zeros serve any batch, whichever they were written for.
      const std::optional<Tensor> known = context_.find_known(all);
      if (!known || std::ranges::any_of(known->floats(), [](float value) { return value != 0; })) {
        if (x_.batch) context_.require_matching_batch(x_, all);
        state = context_.reshape(sliced(context_, untraced(all), 0, direction, 1),
                                 {all.shape[1], hidden_, 1, 1});
        state = with_wider_gates(context_, state, 1, 1, wide_);
      }
    }
    return expanded(context_, state, {samples_, wide_, 1, 1});
  }

  // Returns the hidden states of all steps, features last, and leaves the last states. Beyond its
  // own length, a sample gives zeros and keeps its states.
  Operand unroll(Direction& direction, bool backwards, States& states) {
    const std::optional<Operand> lengths = read_lengths();
    if (!lengths && direction.is_usual_lstm()) return run_whole(direction, backwards, states);
    limits::kTensors.check(steps_);
    const Operand projected = direction.project(as_rows(untraced(x_)));
    std::vector<Operand> outputs(steps_);
    for (int64_t i = 0; i < steps_; ++i) {
      const int64_t time = backwards ? steps_ - 1 - i : i;
      States next = (direction.*kind_.step)(
          sliced(context_, projected, 0, time * samples_, samples_), states);
      outputs[time] = next[0];
      if (lengths) {
        const Operand active = context_.binary(BinaryFunction::kLess,
                                               context_.scalar(static_cast<float>(time)), *lengths);
        outputs[time] = context_.binary(BinaryFunction::kMask, next[0], active);
        for (size_t j = 0; j < next.size(); ++j)
          next[j] = selected(context_, active, next[j], states[j]);
      }
      states = std::move(next);
    }
    return merged(context_, joined(context_, std::move(outputs), 0), 1, 4);
  }

  // The same by the Lstm primitive, in groups that each fill a product's tiles well. The regrouping
  // between two layers cancels.
  Operand run_whole(Direction& direction, bool backwards, States& states) {
    int64_t group = std::min(std::clamp<int64_t>(samples_ / 2, 4, 16), samples_);
    constexpr int64_t kLargestTried = 1024;
    while (samples_ % group != 0) group = group < kLargestTried ? group + 1 : samples_;
    const int64_t groups = samples_ / group;
    const auto regrouped = [&](const Operand& x, const Shape& shape) {
      return context_.transpose(context_.reshape(x, shape), {1, 0, 2, 3});
    };
    const Operand projected =
        direction.project(as_rows(regrouped(untraced(x_), {steps_, groups, group, x_.shape[2]})));
    Operand y = regrouped(direction.lstm_sequence({backwards, groups}, projected, states),
                          {groups, steps_, group, wide_});
    states[0] =
        context_.reshape(sliced(context_, y, 0, backwards ? 0 : steps_ - 1, 1), states[0].shape);
    return y;
  }

  Operand as_rows(const Operand& x) {
    return context_.reshape(x, {steps_ * samples_, x.shape.back(), 1, 1});
  }

  // Absent where every sample runs for all steps.
  std::optional<Operand> read_lengths() {
    if (!context_.has_input(4)) return std::nullopt;
    const Operand lengths = context_.input(4);
    const std::optional<Tensor> known = context_.find_known(lengths);
    const auto is_full = [&](float length) { return length == static_cast<float>(steps_); };
    if (known && std::ranges::all_of(known->floats(), is_full)) return std::nullopt;
    return context_.reshape(untraced(lengths), {samples_, 1, 1, 1});
  }

  // The directions' results as `shape`, which ends in [samples, directions, hidden].
  Operand side_by_side(const std::vector<Operand>& results, const Shape& shape) {
    Operand y = context_.reshape(joined(context_, results, results[0].rank() - 1), shape);
    if (x_.batch) y.batch = BatchAxis{y.rank() - 3, x_.batch->outer};
    return y;
  }

  Context& context_;
  CellKind kind_;
  std::string order_;
  int64_t directions_;
  Operand x_;  // [steps, samples, features]
  int64_t steps_ = 0;
  int64_t samples_ = 0;
  int64_t hidden_ = 0;
  int64_t wide_ = 0;  // the features that the steps work on
};

void lower_rnn(Context& context) {
  RecurrentLayer(context, {1, 1, {"Tanh"}, &Direction::rnn_step}).lower();
}

void lower_gru(Context& context) {
  RecurrentLayer(context, {3, 1, {"Sigmoid", "Tanh"}, &Direction::gru_step}).lower();
}

void lower_lstm(Context& context) {
  RecurrentLayer(context, {4, 2, {"Sigmoid", "Tanh", "Tanh"}, &Direction::lstm_step}).lower();
}

}  // namespace

std::span<const OperatorRule> recurrent_rules() {
  static constexpr OperatorRule kRules[] = {
      {"GRU", lower_gru, RankRule::kUnknown},
      {"LSTM", lower_lstm, RankRule::kUnknown},
      {"RNN", lower_rnn, RankRule::kUnknown},
  };
  return kRules;
}

}  // namespace hone::core
