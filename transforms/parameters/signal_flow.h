// Where each value of a model stands among its layers. A signal is a value that depends on the
// inputs' elements, and not only on their shapes. A layer applies a weight to a signal.
#pragma once

#include <cstddef>
#include <string>

#include "graph/model.h"
#include "graph/name_table.h"
#include "transforms/model_index.h"

namespace hone::core {

class SignalFlow {
 public:
  // Both outlive it.
  SignalFlow(const Model& model, const ModelIndex& index);

  // The float constant that an input is, or is a rearrangement of. Otherwise null.
  [[nodiscard]] const Tensor* source(const Operator& op, size_t slot) const;
  // Whether that has one value throughout.
  [[nodiscard]] bool is_filled(const Operator& op, size_t slot, float value) const;

  [[nodiscard]] bool carries_signal(const Operator& op) const;
  // A convolution with no bias, in a linear front end that ends in a magnitude spectrum.
  [[nodiscard]] bool is_filter_bank(const Operator& op) const;
  [[nodiscard]] bool feeds_a_layer(const Operator& op) const;
  [[nodiscard]] bool is_after_a_layer(const std::string& value) const {
    return after_layer_.contains(value);
  }
  // Straight from a layer or a normalisation, but for rearranging and constants' arithmetic.
  [[nodiscard]] bool is_within_a_layer(const std::string& value) const {
    return within_layer_.contains(value);
  }

 private:
  static bool reads_any(const Operator& op, const NameSet& names);
  static bool writes_any(const Operator& op, const NameSet& names);
  [[nodiscard]] bool is_unbiased_conv(const Operator& op) const;
  [[nodiscard]] bool is_linear(const Operator& op) const;
  [[nodiscard]] bool is_layer(const Operator& op) const;
  [[nodiscard]] bool divides_by_a_signal(const Operator* op) const;
  [[nodiscard]] bool normalises(const Operator& op) const;
  void note_sources_and_signals(const Operator& op);
  void note_readers(const Operator& op);
  void note_layers(const Operator& op);

  const ModelIndex& index_;
  NameMap<const Tensor*> sources_;
  NameSet signals_;
  NameSet nonlinear_;         // in the model's inputs
  NameSet before_root_;       // summed into a square root
  NameSet before_magnitude_;  // reaches a root of summed squares through linear operators
  NameSet before_layer_;
  NameSet after_layer_;
  NameSet within_layer_;
};

// Whether the outputs hold elements of this input, among those of others.
bool passes_on(const Operator& op, size_t slot);

// An Add, Sub, Mul or Div.
bool is_arithmetic(const Operator& op);

}  // namespace hone::core
