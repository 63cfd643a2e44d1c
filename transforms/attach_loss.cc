#include "transforms/attach_loss.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "graph/error.h"
#include "transforms/lowering/builder.h"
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
  std::erase(*given, 1);
  std::erase(wanted, 1);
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
  if (kind == LossKind::kMeanSquaredError) return kind;
  if (activation == Activation::kSigmoid) return LossKind::kBinaryCrossEntropy;
  if (kind == LossKind::kBinaryCrossEntropy && activation == Activation::kSoftmax) {
    fail(ErrorKind::kInvalidArgument,
         "the output ends in a softmax, which takes cross-entropy and not the binary one");
  }
  if (kind != LossKind::kAutomatic) return kind;
  if (activation == Activation::kNone && is_floating(label_type)) {
    fail(ErrorKind::kInvalidArgument, "the labels are ", to_string(label_type),
         ", so the loss has to be named. Class labels are integers");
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

Loss cross_entropy(Graph& graph, const OutputTail& tail, const std::optional<Shape>& given) {
  Builder builder(graph);
  const Operand logits = builder.operand(tail.logits);
  const int axis = class_axis(tail, logits.shape, given);
  const int64_t classes = logits.shape[axis];
  if (classes < 2) {
    fail(ErrorKind::kInvalidArgument, "the output ", to_string(logits.shape),
         " has one class, over which cross-entropy is always zero. Name another loss");
  }
  const Operand labels =
      add_labels(graph, given, without_axis(logits.shape, axis), logits.shape, "class indices");

  std::vector<int> classes_last(logits.rank());
  std::iota(classes_last.begin(), classes_last.end(), 0);
  std::rotate(classes_last.begin() + axis, classes_last.begin() + axis + 1, classes_last.end());
  const ValueId scores = builder.value(
      builder.reshape(builder.transpose(logits, classes_last), {labels.size(), classes}));
  const std::vector<ValueId> results = graph.add_node(
      CrossEntropy{}, {scores, builder.value(builder.reshape(labels, {labels.size()}))});
  return {
      results[0], scores, {scores, results[1]}, {Labels::Kind::kClasses, classes, labels.shape}};
}

// The loss `factor * the sum of terms`, which is differentiated like any other nodes.
Loss summed(Builder& builder, const Operand& terms, float factor, ValueId output, Labels labels) {
  std::vector<int> axes(terms.rank());
  std::iota(axes.begin(), axes.end(), 0);
  const ValueId loss = builder.value(builder.reshape(builder.sum(terms, axes, factor), {}));
  const Operand one = builder.constant(Tensor::of_floats({}, std::vector{1.0F}));
  return {loss, output, {loss, one.stored}, std::move(labels)};
}

// A sigmoid is the softmax of [0, z], whose logarithm is accurate for any z.
Loss binary_cross_entropy(Graph& graph, ValueId output, const OutputTail& tail,
                          const std::optional<Shape>& given) {
  Builder builder(graph);
  const Shape shape = graph.shape(output);
  const Shape column = {element_count(shape), 1};
  const Operand y =
      builder.reshape(add_labels(graph, given, shape, shape, "probabilities"), column);
  const Operand z = builder.reshape(builder.operand(tail.logits), column);
  const Operand zeros = builder.affine(y, 0);
  const Operand logarithms =
      builder.apply(Softmax{1, /*logarithm=*/true}, {builder.apply(Concat{1}, {zeros, z})});
  const Operand weights = builder.apply(Concat{1}, {builder.affine(y, -1, 1), y});
  return summed(builder, builder.binary(BinaryFunction::kMultiply, logarithms, weights),
                -1 / static_cast<float>(y.size()), output,
                {.kind = Labels::Kind::kProbabilities, .shape = shape});
}

Loss mean_squared_error(Graph& graph, ValueId output, const std::optional<Shape>& given) {
  Builder builder(graph);
  const Operand x = builder.operand(output);
  const Operand error = builder.binary(BinaryFunction::kSubtract, x,
                                       add_labels(graph, given, x.shape, x.shape, "targets"));
  return summed(builder, builder.binary(BinaryFunction::kMultiply, error, error),
                1 / static_cast<float>(x.size()), output,
                {.kind = Labels::Kind::kTargets, .shape = x.shape});
}

}  // namespace

void Labels::check(std::span<const float> values) const {
  for (size_t i = 0; i < values.size(); ++i) {
    const float value = values[i];
    if (!std::isfinite(value)) fail(ErrorKind::kNotFinite, "label ", i, " is ", value);
    if (kind == Kind::kClasses &&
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

Loss attach_loss(Graph& graph, ValueId output, LossKind kind,
                 const std::optional<Shape>& label_shape, DataType label_type) {
  graph.origin = "loss";
  const OutputTail tail = find_output_tail(graph, output);
  switch (resolve(kind, tail.activation, label_type)) {
    case LossKind::kMeanSquaredError:
      return mean_squared_error(graph, output, label_shape);
    case LossKind::kBinaryCrossEntropy:
      return binary_cross_entropy(graph, output, tail, label_shape);
    default:
      return cross_entropy(graph, tail, label_shape);
  }
}

}  // namespace hone::core
