#include "transforms/output_tail.h"

#include <algorithm>
#include <span>
#include <vector>

#include "transforms/lowering/axis_tracking.h"

namespace hone::core {
namespace {

bool is_product(const Node& node) {
  return node.as<Conv>() != nullptr || node.as<MatMul>() != nullptr;
}

// The nodes that lead to `output` through their first inputs, from the last one back to a product.
std::vector<Node> trail_to(const Graph& graph, ValueId output) {
  std::vector<Node> trail;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (node->outputs.empty() || node->outputs[0] != output) continue;
    trail.push_back(*node);
    if (is_product(*node)) break;
    output = node->inputs[0];
  }
  return trail;
}

// Where `axis` of the value that enters `trail` ends up. Only views move axes.
std::optional<int> follow_axis(const Graph& graph, std::span<const Node> trail,
                               std::optional<int> axis) {
  for (auto node = trail.rbegin(); node != trail.rend() && axis; ++node) {
    if (const auto* reshape = node->as<Reshape>()) {
      axis = reshaped_axis(graph.shape(node->inputs[0]), *axis, reshape->shape);
    } else if (const auto* transpose = node->as<Transpose>()) {
      axis = transposed_axis(transpose->order, *axis);
    }
  }
  return axis;
}

std::optional<int> channel_axis(const Graph& graph, const std::vector<Node>& trail) {
  const auto layer = std::ranges::find_if(trail, is_product);
  if (layer == trail.end()) return std::nullopt;
  const int last_axis = static_cast<int>(graph.shape(layer->outputs[0]).size()) - 1;
  return follow_axis(graph, {trail.begin(), layer}, layer->as<Conv>() != nullptr ? 1 : last_axis);
}

}  // namespace

OutputTail find_output_tail(Graph& graph, ValueId output) {
  const std::vector<Node> trail = trail_to(graph, output);
  const auto last =
      std::find_if(trail.begin(), trail.end(), [](const Node& node) { return !node.is_view(); });
  const Softmax* softmax = last != trail.end() ? last->as<Softmax>() : nullptr;
  const Unary* unary = last != trail.end() ? last->as<Unary>() : nullptr;
  if (softmax == nullptr && (unary == nullptr || unary->function != UnaryFunction::kSigmoid)) {
    return {.logits = output, .class_axis = channel_axis(graph, trail)};
  }

  const std::span<const Node> views(trail.begin(), last);
  ValueId logits = last->inputs[0];
  for (auto view = views.rbegin(); view != views.rend(); ++view) {
    logits = graph.add(view->primitive, {logits});
  }
  if (softmax == nullptr) return {OutputTail::Activation::kSigmoid, logits};
  return {OutputTail::Activation::kSoftmax, logits, follow_axis(graph, views, softmax->axis)};
}

}  // namespace hone::core
