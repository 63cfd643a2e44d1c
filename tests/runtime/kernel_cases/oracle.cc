#include "tests/runtime/kernel_cases/oracle.h"

#include <algorithm>
#include <cmath>

#include "kernels/reference/taps.h"
#include "runtime/kernel_arguments.h"
#include "tests/support/numbers.h"

namespace hone::core {
namespace {

constexpr double kKinkMargin = 2e-5;

bool is_near(double a, double b, double margin) { return a != b && std::abs(a - b) < margin; }

std::vector<float> kinks_of(const Unary& f) {
  if (f.function == UnaryFunction::kClip) return {f.alpha, f.beta};
  if (f.function == UnaryFunction::kHardSigmoid) return {-f.beta / f.alpha, (1 - f.beta) / f.alpha};
  if (f.function == UnaryFunction::kHardSwish) return {-3, 3};
  if (f.function == UnaryFunction::kLeakyRelu || f.function == UnaryFunction::kElu) return {0};
  return {};
}

bool has_close_runner_up(const Window& window, const Tensor& x, const Tensor& y, double margin) {
  const kernels::ConvShape shape = pool_shape(window, x.shape(), y.shape());
  const int64_t x_plane = kernels::reference::input_pixels(shape);
  const int64_t y_plane = kernels::reference::output_pixels(shape);
  bool found = false;
  for (int64_t plane = 0; plane < shape.batch * shape.input_channels; ++plane) {
    const float* from = x.floats().data() + plane * x_plane;
    const float* largest = y.floats().data() + plane * y_plane;
    for (int64_t pixel = 0; pixel < y_plane; ++pixel) {
      kernels::reference::for_each_tap(shape, pixel, [&](int64_t /*tap*/, int64_t at) {
        found = found || is_near(from[at], largest[pixel], margin);
      });
    }
  }
  return found;
}

}  // namespace

Oracle::Oracle(const CaseBuilder& built) : graph_(built.graph), values_(graph_.values.size()) {
  graph_.outputs.clear();
  for (ValueId id = 0; id < std::ssize(graph_.values); ++id) {
    if (graph_.values[id].role != Role::kComputed) graph_.outputs.push_back(id);
  }
  for (const Node& node : graph_.nodes) {
    graph_.outputs.insert(graph_.outputs.end(), node.outputs.begin(), node.outputs.end());
  }
  const std::vector<Tensor> outputs = execute(graph_, built.inputs, built.state).outputs;
  for (size_t i = 0; i < outputs.size(); ++i) values_[graph_.outputs[i]] = outputs[i];
  for (const Tensor& tensor : values_) magnitudes_.push_back(root_mean_square(tensor));
  for (const Node& node : graph_.nodes) widen_magnitudes(node);
}

// Errors of random sign grow with the square root of the number of terms.
void Oracle::widen_magnitudes(const Node& node) {
  const auto in = [&](size_t i) { return magnitudes_[node.inputs[i]]; };
  const auto shape = [&](size_t i) { return graph_.shape(node.inputs[i]); };
  const auto size = [&](size_t i) { return static_cast<double>(element_count(shape(i))); };
  const auto widen = [&](ValueId id, double to) {
    magnitudes_[id] = std::max(magnitudes_[id], to);
  };
  const auto sums = [&](double terms, double term, size_t output = 0) {
    widen(node.outputs[output], std::sqrt(terms) * term);
  };
  const auto dots = [&](double terms) { sums(terms, in(0) * in(1)); };
  const auto passes_on_largest = [&] {
    for (size_t i = 0; i < node.inputs.size(); ++i) sums(1, in(i));
  };
  std::visit(Overloaded{
                 [&](const Conv&) { dots(size(1) / shape(1)[0]); },
                 [&](const ConvDataGrad& grad) { dots(size(1) / shape(1)[1] / grad.conv.groups); },
                 [&](const ConvFilterGrad&) { dots(size(1) / shape(1)[1]); },
                 [&](const MatMul&) { dots(shape(0).back()); },
                 [&](const Sum& sum) {
                   sums(size(0) / values_[node.outputs[0]].size(), std::abs(sum.factor) * in(0));
                 },
                 [&](const BatchNorm&) { sums(1, in(0), 1); },
                 [&](const BatchNormGrad&) {
                   sums(1, in(0) * in(2) / std::sqrt(in(4)));
                   for (const size_t output : {1, 2}) sums(size(0) / shape(0)[1], in(0), output);
                 },
                 [&](const Binary& binary) {
                   if (binary.function == BinaryFunction::kMultiply) return dots(1);
                   if (binary.function != BinaryFunction::kDivide) passes_on_largest();
                 },
                 [&](const UnaryGrad&) { sums(1, in(0)); },
                 [&](const Softmax& softmax) { sums(1, softmax.logarithm ? in(0) : 0); },
                 [&](const Reshape&) { passes_on_largest(); },
                 [&](const Transpose&) { passes_on_largest(); },
                 [&](const Blend&) { widen(node.inputs[0], in(1)); },
                 [&](const Update& update) {
                   const size_t group = 2 + update.optimizer.slots();
                   for (size_t i = 1; i < node.inputs.size(); ++i) {
                     widen(node.inputs[i], in((i - 1) / group * group + 2));
                   }
                 },
                 [](const auto&) {},
             },
             node.primitive);
}

bool Oracle::is_near_a_kink() const {
  for (const Node& node : graph_.nodes) {
    if (node.inputs.empty()) continue;
    const Tensor& x = value(node.inputs[0]);
    const double margin = kKinkMargin * magnitude(node.inputs[0]);
    if (const auto* pool = node.as<MaxPool>()) {
      if (has_close_runner_up(pool->window, x, value(node.outputs[0]), margin)) return true;
    }
    if (const auto* unary = node.as<Unary>()) {
      for (const float kink : kinks_of(*unary)) {
        for (const float element : x.floats()) {
          if (is_near(element, kink, margin)) return true;
        }
      }
    }
  }
  return false;
}

}  // namespace hone::core
