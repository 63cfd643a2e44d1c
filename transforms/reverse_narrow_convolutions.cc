#include "transforms/reverse_narrow_convolutions.h"

#include <optional>
#include <utility>

namespace hone::core {
namespace {

constexpr int64_t kMostOutputs = 4;

// From dy to dx, if that is the better way.
std::optional<Conv> reversed(Conv conv, const Shape& x, const Shape& dy) {
  Window& window = conv.window;
  if (conv.groups != 1 || window.stride != Window::Pair{1, 1} || element_count(window.size) == 1 ||
      dy[1] > kMostOutputs || x[1] <= dy[1]) {
    return std::nullopt;
  }
  for (const int axis : {0, 1}) {
    for (int64_t* pad : {&window.pad_before[axis], &window.pad_after[axis]}) {
      *pad = (window.size[axis] - 1) * window.dilation[axis] - *pad;
      if (*pad < 0) return std::nullopt;
    }
  }
  return conv;
}

ValueId flipped(Graph& graph, ValueId filter) {
  const Shape shape = graph.shape(filter);
  const Slice backwards = {{0, 0, shape[2] - 1, shape[3] - 1}, {1, 1, -1, -1}, shape};
  return graph.add(Transpose{{1, 0, 2, 3}}, {graph.add(backwards, {filter})});
}

// Whether it has appended nodes in the place of this one. The last gives the result.
bool reverse(Graph& graph, const Node& node) {
  const ValueIds& in = node.inputs;
  if (const auto* grad = node.as<ConvDataGrad>()) {
    const auto conv = reversed(grad->conv, graph.shape(node.outputs[0]), graph.shape(in[0]));
    if (conv) graph.add(*conv, {in[0], flipped(graph, in[1])});
    return conv.has_value();
  }
  if (const auto* grad = node.as<ConvFilterGrad>()) {
    const auto conv = reversed(grad->conv, graph.shape(in[0]), graph.shape(in[1]));
    if (conv) flipped(graph, graph.add(ConvFilterGrad{*conv}, {in[1], in[0]}));
    return conv.has_value();
  }
  return false;
}

}  // namespace

void reverse_narrow_convolutions(Graph& graph) {
  for (Node& node : std::exchange(graph.nodes, {})) {
    graph.origin = node.origin;
    if (reverse(graph, node)) {
      graph.nodes.back().outputs = node.outputs;
    } else {
      graph.nodes.push_back(std::move(node));
    }
  }
}

}  // namespace hone::core
