// LSTM, GRU and RNN. The inputs of all time steps go through one product. The steps
// (recurrent_cells.h) are unrolled, except those of the usual LSTM.

#include <algorithm>
#include <string>
#include <utility>

#include "transforms/lowering/compose.h"
#include "transforms/lowering/operator_table.h"
#include "transforms/lowering/recurrent_cells.h"

namespace hone::core {
namespace {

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
