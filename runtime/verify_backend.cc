#include "runtime/verify_backend.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

#include "runtime/reference/reference_backend.h"
#include "runtime/run_once.h"

namespace hone::core {
namespace {

// Rounding gives about 1e-6, and one missing term of 10,000 gives 1e-2.
constexpr double kMostError = 2e-3;

using ValueTensors = std::map<ValueId, Tensor>;

double spread_of(const Tensor& tensor) {
  double total = 0;
  for (const double x : tensor.floats()) total += std::isfinite(x) ? x * x : 0;
  return std::sqrt(total / static_cast<double>(std::max<int64_t>(tensor.size(), 1)));
}

// Equal infinities are no error, and any other value that is not finite is an infinite one.
double distance_between(const Tensor& a, const Tensor& b) {
  double total = 0;
  const float* next = b.floats().data();
  for (const double x : a.floats()) {
    const double y = *next++;
    if (x != y && !(std::isnan(x) && std::isnan(y))) total += (x - y) * (x - y);
  }
  if (std::isnan(total)) return INFINITY;
  return std::sqrt(total / static_cast<double>(std::max<int64_t>(a.size(), 1)));
}

double relative_distance(const Tensor& actual, const Tensor& expected, double scale) {
  const double distance = distance_between(actual, expected);
  return distance == 0 ? 0 : distance / scale;
}

// The terms of a result can cancel, to a true zero even, and leave their rounding behind.
double cancelled_scale(const Node& node, const Tensor& first, const Tensor& result) {
  constexpr double kCancellation = 1e-2;
  const double terms =
      static_cast<double>(first.size()) / static_cast<double>(std::max<int64_t>(result.size(), 1));
  const double factor = node.as<Sum>() != nullptr ? std::abs(node.as<Sum>()->factor) : 1;
  const bool sums = node.as<Sum>() != nullptr || node.as<BatchNormGrad>() != nullptr;
  return sums ? kCancellation * factor * std::sqrt(terms) * spread_of(first) : 0;
}

// `after` is the backend's state at the end of the step.
double error_of_node(const Graph& graph, const Node& node, const ValueTensors& values,
                     const Store& after) {
  Graph alone;
  NamedTensors before;
  ValueIds operands;
  for (const ValueId input : node.inputs) {
    const Value& value = graph.values[input];
    const bool is_changed = changes_state(node.primitive) && value.role == Role::kState;
    if (is_changed) before[value.name] = values.at(input);
    operands.push_back(is_changed ? alone.add_state(value.name, value.shape)
                                  : alone.add_constant(values.at(input)));
  }
  alone.outputs = alone.add_node(node.primitive, operands);
  Store store{NamedTensors(before)};
  const std::vector<Tensor> expected = run_once(alone, *make_reference_backend(), {}, store);

  double error = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    const double scale = std::max(spread_of(expected[i]),
                                  cancelled_scale(node, values.at(node.inputs[0]), expected[i]));
    error = std::max(error, relative_distance(values.at(node.outputs[i]), expected[i], scale));
  }
  // State is judged by how far it moved, as far as its own rounding allows.
  for (const auto& [name, old] : before) {
    const Tensor moved = store.read(name);
    const double scale = std::max(distance_between(moved, old), 1e-3 * spread_of(moved));
    error = std::max(error, relative_distance(after.read(name), moved, scale));
  }
  return error;
}

ValueTensors run_with_all_values(Graph graph, Backend& backend, std::span<const ArrayView> inputs,
                                 Store& store) {
  ValueTensors values;
  for (const ValueId output : graph.outputs) values[output] = {};
  for (const Node& node : graph.nodes) {
    for (const ValueId input : node.inputs) values[input] = {};
    for (const ValueId output : node.outputs) values[output] = {};
  }
  graph.outputs.clear();
  for (const auto& [id, tensor] : values) graph.outputs.push_back(id);
  const std::vector<Tensor> outputs = run_once(graph, backend, inputs, store);
  for (size_t i = 0; i < outputs.size(); ++i) values[graph.outputs[i]] = outputs[i];
  return values;
}

}  // namespace

Verification verify_backend(const Graph& graph, Backend& backend, std::span<const ArrayView> inputs,
                            const NamedTensors& state) {
  Verification result;
  const auto note = [&](const std::string& layer, std::string_view primitive, double error) {
    if (!result.agrees || error < result.error) return;
    result = {result.nodes, error <= kMostError, layer, std::string(primitive), error};
  };
  Store store{NamedTensors(state)};
  const ValueTensors values = run_with_all_values(graph, backend, inputs, store);
  for (const Node& node : graph.nodes) {
    ++result.nodes;
    note(node.origin.str(), name_of(node.primitive), error_of_node(graph, node, values, store));
    if (!result.agrees) return result;
  }

  // A step that keeps every value fuses less, so the real one has to give its outputs too.
  store = Store(NamedTensors(state));
  const std::vector<Tensor> outputs = run_once(graph, backend, inputs, store);
  for (size_t i = 0; i < outputs.size(); ++i) {
    constexpr double kPiledUp = 25;  // here, errors pass through the whole network
    const Tensor& expected = values.at(graph.outputs[i]);
    note("the whole step", "fused kernels",
         relative_distance(outputs[i], expected, kPiledUp * spread_of(expected)));
  }
  return result;
}

}  // namespace hone::core
