#include "transforms/attach_loss.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>
#include <vector>

#include "graph/error.h"
#include "transforms/loss_formulas.h"
#include "transforms/output_tail.h"

namespace hone::core {
namespace {

using Activation = OutputTail::Activation;

Shape without_axis(Shape shape, int axis) {
  shape.erase(shape.begin() + axis);
  return shape;
}

bool labels_fit(std::optional<Shape> given, Shape wanted) {
  if (!given) return true;
  given->remove(1);
  wanted.remove(1);
  return *given == wanted;
}

Operand add_labels(Graph& graph, const std::optional<Shape>& given, const Shape& wanted,
                   const Shape& output, const char* meaning) {
  if (!labels_fit(given, wanted)) {
    fail(ErrorKind::kInvalidArgument, "the labels have shape ", to_string(*given),
         ", and an output of ", to_string(output), " takes ", meaning, " of shape ",
         to_string(wanted));
  }
  return {graph.add_input("labels", wanted), wanted};
}

LossKind resolve(LossKind kind, Activation activation, DataType label_type) {
  if (kind == LossKind::kKlDivergence && activation == Activation::kSigmoid) {
    fail(ErrorKind::kInvalidArgument,
         "the output ends in a sigmoid. Binary cross-entropy takes a teacher's probabilities too");
  }
  if (kind > LossKind::kBinaryCrossEntropy) return kind;
  if (activation == Activation::kSigmoid) return LossKind::kBinaryCrossEntropy;
  if (kind == LossKind::kBinaryCrossEntropy && activation == Activation::kSoftmax) {
    fail(ErrorKind::kInvalidArgument,
         "the output ends in a softmax, which takes cross-entropy and not the binary one");
  }
  if (kind != LossKind::kAutomatic) return kind;
  if (activation == Activation::kNone && is_floating(label_type)) {
    fail(ErrorKind::kInvalidArgument, "the labels are ", to_string(label_type),
         ", so the loss has to be named: cross-entropy for classes, or another for real values");
  }
  return LossKind::kCrossEntropy;
}

// On a bare output the labels decide, as they lack the class axis: [N, C, H, W] by pixel and
// [N, T, C] by token. The last layer's channel axis settles a tie.
int class_axis(const OutputTail& tail, const Shape& output, const std::optional<Shape>& labels) {
  if (tail.activation == Activation::kSoftmax) {
    if (tail.class_axis) return *tail.class_axis;
    fail(ErrorKind::kUnsupported, "the softmax's classes are not one axis of the output ",
         to_string(output));
  }
  if (output.empty()) fail(ErrorKind::kInvalidArgument, "a scalar output has no classes");
  const int last = static_cast<int>(output.size()) - 1;
  std::vector<int> fitting;
  for (int axis = std::min(last, 1); axis <= last; ++axis) {
    if (!labels_fit(labels, without_axis(output, axis))) continue;
    if (axis == tail.class_axis) return axis;
    if (output[axis] > 1) fitting.push_back(axis);
  }
  if (fitting.size() > 1) {
    fail(ErrorKind::kUnsupported, "more than one axis of the output ", to_string(output),
         " could hold the classes. End the model in a Softmax over the right one, or name another "
         "loss");
  }
  return fitting.empty() ? tail.class_axis.value_or(last) : fitting.front();
}

// A loss that is differentiated like any other nodes.
Loss differentiable(Builder& builder, const Operand& loss, ValueId scores, Labels labels) {
  const ValueId value = builder.value(loss);
  return {value, scores, {value, builder.scalar(1).stored}, std::move(labels)};
}

// As [everything else, classes].
Operand as_rows(Builder& builder, const Operand& x, int axis) {
  std::vector<int> classes_last(x.rank());
  std::iota(classes_last.begin(), classes_last.end(), 0);
  std::rotate(classes_last.begin() + axis, classes_last.begin() + axis + 1, classes_last.end());
  return builder.reshape(builder.transpose(x, classes_last),
                         {x.size() / x.shape[axis], x.shape[axis]});
}

void check_classes(const Shape& output, int axis, const LossOptions& options) {
  if (output[axis] < 2) {
    fail(ErrorKind::kInvalidArgument, "the output ", to_string(output),
         " has one class, over which cross-entropy is always zero. Name another loss");
  }
  if (!options.class_weights.empty() && std::ssize(options.class_weights) != output[axis]) {
    fail(ErrorKind::kInvalidArgument, "there are ", options.class_weights.size(),
         " class weights, and the output ", to_string(output), " has ", output[axis], " classes");
  }
}

bool weighs_labels(const LossOptions& options) {
  return !options.class_weights.empty() || options.ignored_label;
}

Loss on_class_labels(Graph& graph, const OutputTail& tail, const LossOptions& options,
                     const std::optional<Shape>& given) {
  Builder builder(graph);
  const Operand logits = builder.operand(tail.logits);
  const int axis = class_axis(tail, logits.shape, given);
  check_classes(logits.shape, axis, options);
  const Operand labels =
      add_labels(graph, given, without_axis(logits.shape, axis), logits.shape, "class indices");
  Labels rules = {Labels::Kind::kClasses, logits.shape[axis], labels.shape, options.ignored_label};

  const ValueId scores = builder.value(as_rows(builder, logits, axis));
  if (weighs_labels(options)) {
    const Operand column = builder.reshape(labels, {labels.size(), 1});
    const Operand loss = class_cross_entropy(builder, builder.operand(scores), column, options);
    return differentiable(builder, loss, scores, std::move(rules));
  }
  const ValueIds results =
      graph.add_node(CrossEntropy{options.label_smoothing},
                     {scores, builder.value(builder.reshape(labels, {labels.size()}))});
  return {results[0], scores, {scores, results[1]}, std::move(rules)};
}

Loss on_distributions(Graph& graph, const OutputTail& tail, const LossOptions& options,
                      const std::optional<Shape>& given) {
  if (options.ignored_label) {
    fail(ErrorKind::kInvalidArgument, "only class labels can be ignored, and these have ",
         "the output's shape");
  }
  Builder builder(graph);
  const Operand logits = builder.operand(tail.logits);
  const int axis = class_axis(tail, logits.shape, std::nullopt);
  check_classes(logits.shape, axis, options);
  const Operand labels = add_labels(graph, given, logits.shape, logits.shape, "probabilities");
  const auto formula = options.kind == LossKind::kKlDivergence ? kl_divergence : soft_cross_entropy;
  const Operand rows = as_rows(builder, logits, axis);
  return differentiable(builder, formula(builder, rows, as_rows(builder, labels, axis), options),
                        tail.logits, {.kind = Labels::Kind::kProbabilities, .shape = labels.shape});
}

Loss on_elements(Graph& graph, ValueId scores, const LossOptions& options,
                 const std::optional<Shape>& given) {
  const bool is_binary = options.kind == LossKind::kBinaryCrossEntropy;
  const bool is_gradient = options.kind == LossKind::kGivenGradient;
  Builder builder(graph);
  const Operand x = builder.operand(scores);
  const char* targets = is_gradient ? "gradients" : "targets";
  const Operand y =
      add_labels(graph, given, x.shape, x.shape, is_binary ? "probabilities" : targets);
  return differentiable(builder, elementwise_loss(builder, x, y, options), scores,
                        {.kind = is_binary ? Labels::Kind::kProbabilities : Labels::Kind::kTargets,
                         .shape = x.shape});
}

Loss unweighted_loss(Graph& graph, ValueId output, LossOptions options,
                     const std::optional<Shape>& label_shape, DataType label_type) {
  const OutputTail tail = find_output_tail(graph, output);
  options.kind = resolve(options.kind, tail.activation, label_type);
  if (options.kind == LossKind::kCrossEntropy) {
    const Shape shape = graph.shape(output);
    // Integers of just the output's shape are one-hot.
    const bool are_soft = label_shape && (is_floating(label_type) ? labels_fit(label_shape, shape)
                                                                  : *label_shape == shape);
    return (are_soft ? on_distributions : on_class_labels)(graph, tail, options, label_shape);
  }
  if (weighs_labels(options) || options.label_smoothing != 0) {
    fail(ErrorKind::kInvalidArgument, "label smoothing, class weights and an ignored label are ",
         "for cross-entropy over classes, and this output has another loss");
  }
  if (options.kind == LossKind::kKlDivergence) {
    return on_distributions(graph, tail, options, label_shape);
  }
  const bool reads_logits = options.kind == LossKind::kBinaryCrossEntropy;
  return on_elements(graph, reads_logits ? tail.logits : output, options, label_shape);
}

// A first look. Runs of a fixed length, with no branch in them, are vectorised even at GCC's -O2.
bool are_plainly_fine(const Labels& rules, std::span<const float> values) {
  constexpr size_t kRun = 64;
  const auto all = [&](const auto& is_fine) {
    int fine = 1;
    for (; values.size() >= kRun; values = values.subspan(kRun)) {
      for (size_t i = 0; i < kRun; ++i) fine &= is_fine(values[i]);
    }
    for (const float value : values) fine &= is_fine(value);
    return fine != 0;
  };
  const auto between = [](float value, float low, float high) {
    return static_cast<int>(value >= low) & static_cast<int>(value <= high);
  };
  if (rules.kind != Labels::Kind::kClasses) {
    const float high = rules.kind == Labels::Kind::kProbabilities ? 1 : FLT_MAX;
    const float low = rules.kind == Labels::Kind::kProbabilities ? 0 : -FLT_MAX;
    return all([=](float value) { return between(value, low, high); });
  }
  constexpr float kRounder = 0x1p23F;
  const float last = std::min(static_cast<float>(rules.classes - 1), kRounder);
  const auto ignored = static_cast<float>(rules.ignored.value_or(0));
  return all([=](float value) {
    const int is_whole = static_cast<int>(value + kRounder - kRounder == value);
    return (between(value, 0, last) & is_whole) | static_cast<int>(value == ignored);
  });
}

}  // namespace

void Labels::check(std::span<const float> values) const {
  if (are_plainly_fine(*this, values)) return;
  for (size_t i = 0; i < values.size(); ++i) {
    const float value = values[i];
    if (!std::isfinite(value)) fail(ErrorKind::kNotFinite, "label ", i, " is ", value);
    if (kind == Kind::kClasses && !ignores(value) &&
        (value < 0 || value >= static_cast<float>(classes) || value != std::floor(value))) {
      fail(ErrorKind::kInvalidArgument, "label ", i, " is ", value,
           ", and has to be a class from 0 to ", classes - 1);
    }
    if (kind == Kind::kProbabilities && (value < 0 || value > 1)) {
      fail(ErrorKind::kInvalidArgument, "label ", i, " is ", value,
           ", and has to be a probability from 0 to 1");
    }
  }
}

Loss attach_loss(Graph& graph, ValueId output, const LossOptions& options,
                 const std::optional<Shape>& label_shape, DataType label_type) {
  graph.origin = "loss";
  Loss loss = unweighted_loss(graph, output, options, label_shape, label_type);
  if (options.weight != 1) {
    const Unary weigh = {UnaryFunction::kAffine, options.weight, 0};
    loss.value = graph.add(weigh, {loss.value});
    loss.seed.gradient = graph.add(weigh, {loss.seed.gradient});
  }
  return loss;
}

}  // namespace hone::core
