// A caller's arrays, matched to a model's inputs and outputs. One Call is filled again and again,
// so that matching allocates nothing once it is warm.
#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <set>
#include <span>
#include <vector>

#include "graph/model.h"
#include "runtime/array_view.h"

namespace hone::core {

enum class Mode {
  kTrain,
  kBackward,  // a training step whose labels are the outputs' gradients
  kEvaluate,
  kInfer,
  kForward,  // the outputs as a training step has them
  kFeatures,
  kNormStatistics,
  kConvolutionStatistics,
};

constexpr bool is_training(Mode mode) { return mode == Mode::kTrain || mode == Mode::kBackward; }

struct Call {
  Mode mode = Mode::kInfer;
  bool has_features = false;  // in place of the model's inputs
  // In the step graph's order: the inputs, then any labels, then any of the step's controls.
  std::vector<ArrayView> arrays;
  size_t input_count = 0;
  std::vector<size_t> labelled_outputs;  // by label
  // The inputs whose values were read to build its graph, such as a Reshape's target.
  std::set<size_t> deciding_inputs;

  std::vector<std::array<int64_t, kMaxRank>>
      grey_shapes;  // by input, where its shape is not the caller's

  // An array with no name stands for the port at its own place. Fails, listing the model's names,
  // unless each input is given once, and some labels in the modes that take them.
  void match(std::span<const Port> input_ports, std::span<const Port> output_ports, Mode new_mode,
             std::span<const ArrayView> inputs, std::span<const ArrayView> labels);

  [[nodiscard]] std::vector<Shape> input_shapes() const;
  [[nodiscard]] std::span<const ArrayView> labels() const {
    return std::span(arrays).subspan(input_count, labelled_outputs.size());
  }
  [[nodiscard]] int64_t batch() const {
    return input_count == 0 || arrays[0].shape.empty() ? 1 : arrays[0].shape[0];
  }
};

// All of a call that its program depends on.
class Signature {
 public:
  explicit Signature(const Call& call);

  [[nodiscard]] bool matches(const Call& call) const;
  [[nodiscard]] bool is_decided_by(size_t input) const { return deciding_inputs_.contains(input); }
  [[nodiscard]] Mode mode() const { return mode_; }

 private:
  Mode mode_;
  bool has_features_;
  std::vector<size_t> labelled_outputs_;
  std::vector<bool> are_float_labels_;  // which bears on the choice of loss
  std::vector<Shape> shapes_;
  std::map<size_t, Tensor> deciding_inputs_;
};

// The index of the port of that name, or `place` where the name is empty. `kind` is for the error.
size_t find_port(std::span<const Port> ports, std::string_view kind, std::string_view name,
                 size_t place);

}  // namespace hone::core
