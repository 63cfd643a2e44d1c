#include "tests/transforms/run_model.h"

#include <algorithm>

#include "tests/support/numbers.h"
#include "transforms/lower.h"

namespace hone::core {

Tensor sample(const Shape& shape) {
  std::minstd_rand random(123456);
  return uniform_tensor(shape, -1, 1, random);
}

Tensor floats(const Shape& shape, const std::vector<float>& values) {
  return Tensor::of_floats(shape, values);
}

std::vector<Tensor> evaluate(Graph graph) { return execute(std::move(graph), {}).outputs; }

std::vector<Tensor> run_model(const Model& model, const std::vector<Tensor>& inputs) {
  std::vector<Shape> shapes;
  shapes.reserve(inputs.size());
  for (const Tensor& input : inputs) shapes.push_back(input.shape());
  const auto [promoted, weights] = promote_parameters(model);
  return execute(lower(promoted, shapes, {evaluate}).graph, inputs, weights).outputs;
}

std::string types_in(const Model& model) {
  std::string types;
  for (const Operator& op : model.operators) types += text(types.empty() ? "" : " ", op.type);
  return types;
}

int count_nodes(const Graph& graph, std::string_view name) {
  return static_cast<int>(
      std::count_if(graph.nodes.begin(), graph.nodes.end(),
                    [&](const Node& node) { return name_of(node.primitive) == name; }));
}

}  // namespace hone::core
