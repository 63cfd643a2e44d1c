#include "transforms/edits/probe_shapes.h"

#include <algorithm>

#include "transforms/lower.h"
#include "transforms/remove_dead_operators.h"

namespace hone::core {

std::vector<Shape> probe_shapes(PromotedModel promoted, std::span<const std::string> values,
                                std::span<const Shape> input_shapes, const Evaluator& evaluate) {
  keep_only(promoted.model, values);
  const Graph graph = lower(promoted, input_shapes, {evaluate}).graph;
  std::vector<Shape> shapes;
  shapes.reserve(graph.outputs.size());
  for (const ValueId output : graph.outputs) shapes.push_back(graph.shape(output));
  return shapes;
}

bool has_fixed_samples(const Model& model) {
  return std::all_of(model.inputs.begin(), model.inputs.end(), [](const Port& port) {
    if (!port.dimensions) return false;
    return port.dimensions->empty() ||
           std::none_of(port.dimensions->begin() + 1, port.dimensions->end(),
                        [](const Dimension& axis) { return axis.extent == kFreeExtent; });
  });
}

std::vector<Shape> sample_shapes(const Model& model, int64_t batch) {
  constexpr int64_t kUsualExtent = 224;
  std::vector<Shape> shapes;
  for (const Port& port : model.inputs) {
    if (!port.dimensions) {
      fail(ErrorKind::kInvalidArgument, "input \"", port.name, "\" has no shape. Give one.");
    }
    Shape& shape = shapes.emplace_back();
    for (const Dimension& axis : *port.dimensions) {
      const int64_t if_free = shape.empty() ? batch : kUsualExtent;
      shape.push_back(axis.extent == kFreeExtent ? if_free : axis.extent);
    }
  }
  return shapes;
}

std::vector<std::string> output_names(const Model& model) {
  std::vector<std::string> names;
  names.reserve(model.outputs.size());
  for (const Port& output : model.outputs) names.push_back(output.name);
  return names;
}

}  // namespace hone::core
