// One time step of LSTM, GRU and RNN. A step's values are images [samples, features, 1, 1].
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "transforms/lowering/context.h"

namespace hone::core {

// The functions of all directions, end to end. Each takes the next alpha and beta if it has any.
std::vector<Unary> read_gate_functions(const Context& context,
                                       const std::vector<std::string>& defaults,
                                       int64_t directions);

// With zeros after each of so many gates of an axis, up to `width`.
Operand with_wider_gates(Builder& builder, const Operand& x, int axis, int64_t gates,
                         int64_t width);

using States = std::vector<Operand>;  // the hidden state, and an LSTM's cell state

// One direction of a layer: its weights, and the step of each kind of cell.
class Direction {
 public:
  Direction(Context& context, int64_t index, int64_t hidden, std::span<const Unary> functions);
  Operand project(const Operand& x);

  // Whether the Lstm primitive can give all that is asked.
  [[nodiscard]] bool is_usual_lstm() const;
  Operand lstm_sequence(const Lstm& lstm, const Operand& projected, const States& states);
  States rnn_step(const Operand& projected, const States& states);

  // The gates are update, reset and candidate.
  States gru_step(const Operand& projected, const States& states);

  // The gates are input, output, forget and candidate.
  States lstm_step(const Operand& projected, const States& states);

 private:
  [[nodiscard]] bool resets_after_product() const;

  // This direction's matrix as a filter, or its vector as [1, length, 1, 1], with wide gates.
  Operand own(size_t input, int64_t index);
  Operand plus(const Operand& a, const Operand& b);
  Operand times(const Operand& a, const Operand& b);
  Operand part(const Operand& gates, int index);
  Operand product(const Operand& x, const Operand& filter, const std::optional<Operand>& bias = {});
  Operand activated(size_t function, const Operand& x);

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

}  // namespace hone::core
