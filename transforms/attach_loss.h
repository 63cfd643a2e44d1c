// Appends a loss to a lowered graph. Every loss is a mean, by PyTorch's formula.
//
// A Softmax, LogSoftmax or Sigmoid that the output ends in, seen through reshapes and transposes,
// merges into a cross-entropy: the loss reads the logits, and the activation is not applied twice.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "graph/graph.h"
#include "transforms/differentiate.h"

namespace hone::core {

enum class LossKind {
  // Cross-entropy after a Softmax or LogSoftmax, binary cross-entropy after a Sigmoid, and
  // cross-entropy on a bare output with integer labels.
  kAutomatic,
  // After a Sigmoid, the binary one. Float labels of the output's own shape are probabilities.
  kCrossEntropy,
  kBinaryCrossEntropy,
  kMeanSquaredError,
  kMeanAbsoluteError,
  kHuber,
  kKlDivergence,  // from the labels, which are a teacher's probabilities
  // The labels are the gradient of some loss of the caller's. This one is their sum times the
  // output, which has that gradient too.
  kGivenGradient,
};

struct LossOptions {
  LossKind kind = LossKind::kAutomatic;
  float weight = 1;  // on the loss, and so on its gradient

  // Cross-entropy's.
  float label_smoothing = 0;
  std::vector<float> class_weights = {};
  std::optional<int64_t> ignored_label = {};

  float huber_delta = 1;
  // KL's: both sides are softened by it, and the loss is multiplied by its square.
  float temperature = 1;
};

// What a loss asks of the labels' values.
struct Labels {
  enum class Kind { kClasses, kProbabilities, kTargets };
  Kind kind = Kind::kTargets;
  int64_t classes = 0;  // for kClasses
  Shape shape = {};     // of the graph's input; the caller's may differ by axes of extent 1
  std::optional<int64_t> ignored = {};  // allowed beside the classes

  [[nodiscard]] bool ignores(float label) const {
    return ignored && label == static_cast<float>(*ignored);
  }
  // Fails, naming the first bad label and its place. Allocates only then.
  void check(std::span<const float> values) const;
};

struct Loss {
  ValueId value;   // []
  ValueId scores;  // for kClasses the logits, [labels, classes]
  Seed seed;       // where the backward pass starts
  Labels labels;
};

// Adds the labels as the graph's last input. Fails where their shape or type does not suit the
// output and the loss. With no shape given, they have the one that the loss takes.
Loss attach_loss(Graph& graph, ValueId output, const LossOptions& options,
                 const std::optional<Shape>& label_shape, DataType label_type);

}  // namespace hone::core
