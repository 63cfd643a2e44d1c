#include "tests/runtime/kernel_cases/case_builder.h"

#include <cmath>
#include <utility>

#include "graph/error.h"
#include "tests/support/numbers.h"

namespace hone::core {

Tensor CaseBuilder::uniform(const Shape& shape, float low, float high) {
  return uniform_tensor(shape, low, high, random_);
}

Tensor CaseBuilder::whole_numbers(const Shape& shape, int64_t count) {
  std::vector<float> values(element_count(shape));
  std::uniform_int_distribution<int64_t> whole(0, count - 1);
  for (float& value : values) value = static_cast<float>(whole(random_));
  return Tensor::of_floats(shape, values);
}

ValueId CaseBuilder::input(const Tensor& data) { return variables.emplace_back(given(data)); }

ValueId CaseBuilder::input(const Shape& shape, float low, float high) {
  return input(uniform(shape, low, high));
}

ValueId CaseBuilder::weight(const Shape& shape, float low, float high) {
  return variables.emplace_back(frozen(shape, low, high));
}

ValueId CaseBuilder::filter(const Shape& shape) {
  const float bound = std::sqrt(3.0F * shape[0] / element_count(shape));
  return weight(shape, -bound, bound);
}

ValueId CaseBuilder::given(const Tensor& data) {
  inputs.push_back(data);
  return graph.add_input(text("input ", inputs.size()), data.shape());
}

ValueId CaseBuilder::frozen(const Shape& shape, float low, float high) {
  const std::string name = text("state ", state.size() + 1);
  state[name] = uniform(shape, low, high);
  return graph.add_state(name, shape);
}

ValueId CaseBuilder::add(Primitive primitive, ValueIds operands) {
  return graph.add(std::move(primitive), std::move(operands));
}

ValueId CaseBuilder::conv(ValueId x, int64_t channels, const Window& window, int64_t groups) {
  const Shape shape = {channels, graph.shape(x)[1] / groups, window.size[0], window.size[1]};
  return add(Conv{window, groups}, {x, filter(shape)});
}

ValueId CaseBuilder::depthwise(ValueId x, const Window& window) {
  const int64_t channels = graph.shape(x)[1];
  return conv(x, channels, window, channels);
}

ValueId CaseBuilder::bias(ValueId x) {
  const ValueId vector = weight({graph.shape(x)[1]}, -0.5F, 0.5F);
  return add(Binary{BinaryFunction::kAdd}, {x, add(Reshape{per_channel(x)}, {vector})});
}

ValueId CaseBuilder::batch_norm(ValueId x) {
  const int64_t channels = graph.shape(x)[1];
  const ValueId scale = add(Reshape{per_channel(x)}, {weight({channels}, 0.5F, 1.5F)});
  const ValueId shift = add(Reshape{per_channel(x)}, {weight({channels}, -0.5F, 0.5F)});
  const std::vector<ValueId> outputs = graph.add_node(BatchNorm{1e-3F}, {x, scale, shift});
  statistics.insert(statistics.end(), {outputs[1], outputs[2]});
  return outputs[0];
}

ValueId CaseBuilder::dense(ValueId x, int64_t features) {
  const int64_t batch = graph.shape(x)[0];
  const int64_t depth = element_count(graph.shape(x)) / batch;
  const ValueId rows = add(Reshape{{batch, depth, 1, 1}}, {add(Reshape{{batch, depth}}, {x})});
  const ValueId matrix = add(Reshape{{features, depth, 1, 1}}, {filter({features, depth})});
  return add(Reshape{{batch, features}}, {bias(add(Conv{}, {rows, matrix}))});
}

ValueId CaseBuilder::global_average(ValueId x) {
  return add(Sum{{2, 3}, 1.0F / (graph.shape(x)[2] * graph.shape(x)[3])}, {x});
}

ValueId CaseBuilder::cross_entropy(ValueId logits, float smoothing) {
  const Shape shape = graph.shape(logits);
  const ValueId labels = given(whole_numbers({shape[0]}, shape[1]));
  const std::vector<ValueId> outputs = graph.add_node(CrossEntropy{smoothing}, {logits, labels});
  loss_seed = {logits, outputs[1]};
  return outputs[0];
}

}  // namespace hone::core
