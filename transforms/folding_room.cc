#include "transforms/folding_room.h"

#include <algorithm>

namespace hone::core {
namespace {

constexpr double kOperationsToPlanANode = 512;
constexpr double kNodesInAnLstmStep = 32;

}  // namespace

// In doubles, as the product of two tensors' sizes can overflow an integer.
FoldingCost folding_cost(const Graph& graph) {
  const auto size = [&](ValueId value) {
    return static_cast<double>(element_count(graph.values[value].shape));
  };
  const auto extent = [&](ValueId value, size_t axis) {
    return static_cast<double>(graph.values[value].shape[axis]);
  };
  double values = 0;
  double operations = 0;
  for (const Node& node : graph.nodes) {
    const ValueIds& in = node.inputs;
    const ValueId out = node.outputs.front();
    operations += kOperationsToPlanANode;
    for (const ValueId input : in) operations += size(input);
    for (const ValueId output : node.outputs) values += size(output);

    if (node.as<Conv>() != nullptr || node.as<ConvDataGrad>() != nullptr) {
      const ValueId convolved = node.as<Conv>() != nullptr ? out : in[0];
      const double products = size(convolved) * size(in[1]) / extent(in[1], 0);
      operations += products;
      values += products / extent(convolved, 1);  // the unfolded input
    } else if (node.as<MatMul>() != nullptr) {
      operations += size(out) * static_cast<double>(graph.values[in[0]].shape.back());
    } else if (const auto* largest = node.as<MaxPool>()) {
      operations += size(out) * static_cast<double>(element_count(largest->window.size));
    } else if (const auto* sum = node.as<SumPool>()) {
      operations += size(out) * static_cast<double>(element_count(sum->window.size));
    } else if (node.as<Lstm>() != nullptr) {
      const double steps = extent(in[0], 0) / extent(in[2], 0);
      operations += size(in[0]) * extent(in[2], 1);
      operations += steps * kNodesInAnLstmStep * kOperationsToPlanANode;
    }
  }
  const auto whole = [](double count) { return static_cast<int64_t>(std::min(count, 0x1p62)); };
  return {whole(values), whole(operations)};
}

}  // namespace hone::core
