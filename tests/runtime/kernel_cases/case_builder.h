// Builds a small step graph together with random data for it. Values have a spread of about 1.
#pragma once

#include <optional>
#include <random>
#include <vector>

#include "graph/graph.h"
#include "tests/support/execute.h"
#include "transforms/differentiate.h"

namespace hone::core {

class CaseBuilder {
 public:
  explicit CaseBuilder(unsigned draw) : random_(draw) {}

  Tensor uniform(const Shape& shape, float low = -1.7F, float high = 1.7F);
  // From [0, count).
  Tensor whole_numbers(const Shape& shape, int64_t count);

  // Inputs and weights take a gradient. Weights are state, as in a model's graph.
  ValueId input(const Tensor& data);
  ValueId input(const Shape& shape, float low = -1.7F, float high = 1.7F);
  ValueId weight(const Shape& shape, float low = -1.7F, float high = 1.7F);
  ValueId filter(const Shape& shape);  // a weight that keeps the spread
  // These take none.
  ValueId given(const Tensor& data);
  ValueId frozen(const Shape& shape, float low = -1.7F, float high = 1.7F);

  ValueId add(Primitive primitive, ValueIds operands);
  [[nodiscard]] Shape per_channel(ValueId image) const { return {1, graph.shape(image)[1], 1, 1}; }

  // Layers, with weights of their own.
  ValueId conv(ValueId x, int64_t channels, const Window& window = {}, int64_t groups = 1);
  ValueId depthwise(ValueId x, const Window& window);
  ValueId bias(ValueId x);
  ValueId batch_norm(ValueId x);
  ValueId dense(ValueId x, int64_t features);  // flattens first, and gives a matrix
  ValueId global_average(ValueId x);
  ValueId cross_entropy(ValueId logits, float smoothing = 0);

  Graph graph;  // its outputs are the case's result, and whatever else is to be compared
  std::vector<Tensor> inputs;
  State state;
  std::vector<ValueId> variables;   // the inputs and weights that take a gradient
  std::vector<ValueId> statistics;  // of batch norms
  std::optional<Seed> loss_seed;    // where the result is a loss that gives its own gradient

 private:
  std::minstd_rand random_;
};

}  // namespace hone::core
