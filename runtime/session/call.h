// A caller's arrays, matched to a model's inputs and outputs. One Call is filled again and again,
// so that matching allocates nothing once it is warm.
#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <span>
#include <vector>

#include "graph/model.h"
#include "runtime/array_view.h"

namespace hone::core {

enum class Mode { kTrain, kEvaluate, kInfer };

struct Call {
  Mode mode = Mode::kInfer;
  // In the step graph's order: the model's inputs, then any labels, then any schedule and key.
  std::vector<ArrayView> arrays;
  size_t input_count = 0;
  size_t labelled_output = 0;
  // The inputs whose values were read to build its graph, such as a Reshape's target.
  std::set<size_t> deciding_inputs;

  // An array with no name stands for the port at its own place. Fails, listing the model's names,
  // unless each input is given once, and labels for one output in the modes that take them.
  void match(const Model& model, Mode new_mode, std::span<const ArrayView> inputs,
             std::span<const ArrayView> labels);

  [[nodiscard]] std::vector<Shape> input_shapes() const;
  [[nodiscard]] const ArrayView& labels() const { return arrays[input_count]; }
};

// All of a call that its program depends on.
class Signature {
 public:
  explicit Signature(const Call& call);

  [[nodiscard]] bool matches(const Call& call) const;
  [[nodiscard]] bool is_decided_by(size_t input) const { return deciding_inputs_.contains(input); }
  [[nodiscard]] bool trains() const { return mode_ == Mode::kTrain; }

 private:
  Mode mode_;
  size_t labelled_output_;
  bool has_float_labels_;  // which bears on the choice of loss
  std::vector<Shape> shapes_;
  std::map<size_t, Tensor> deciding_inputs_;
};

// The index of the port of that name, or `place` where the name is empty. `kind` is for the error.
size_t find_port(std::span<const Port> ports, std::string_view kind, std::string_view name,
                 size_t place);

}  // namespace hone::core
