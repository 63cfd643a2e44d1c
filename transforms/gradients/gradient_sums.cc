#include "transforms/gradients/gradient_sums.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

namespace hone::core {
namespace {

const Slice& slice_of(const Node& node) { return node.as<SliceGrad>()->slice; }

// The one axis along which a slice takes a stretch of adjacent elements.
std::optional<int> cut_axis(const SliceGrad& grad) {
  std::optional<int> cut;
  for (int axis = 0; axis < std::ssize(grad.input_shape); ++axis) {
    if (grad.slice.step[axis] != 1) return std::nullopt;
    if (grad.slice.shape[axis] == grad.input_shape[axis]) continue;
    if (cut) return std::nullopt;
    cut = axis;
  }
  return cut;
}

}  // namespace

void GradientSums::add(ValueId value, ValueId gradient) {
  Entry& entry = entries_[value];
  if (!graph_.nodes.empty() && graph_.nodes.back().outputs == ValueIds{gradient}) {
    const Node& node = graph_.nodes.back();
    if (const auto* grad = node.as<SliceGrad>(); grad != nullptr && cut_axis(*grad)) {
      return entry.slices.push_back(node);
    }
    if (node.as<ConvFilterGrad>() != nullptr && can_wait(node, entry))
      return entry.filters.push_back(node);
  }
  add_now(entry, gradient);
}

ValueId GradientSums::total(ValueId value) {
  Entry& entry = entries_[value];
  if (!entry.slices.empty()) join_slices(entry);
  if (!entry.filters.empty()) join_filters(entry);
  return entry.sum;
}

bool GradientSums::can_wait(const Node& filter_gradient, const Entry& entry) const {
  const auto size = [&](ValueId value) { return element_count(graph_.values[value].shape); };
  const ValueIds& operands = filter_gradient.inputs;
  // Joining copies each operand once. Adding writes a filter, and reads two and writes one more.
  if (size(operands[0]) + size(operands[1]) > 2 * size(filter_gradient.outputs[0])) return false;
  if (entry.filters.empty()) return true;
  const Node& first = entry.filters.front();
  return first.as<ConvFilterGrad>()->conv == filter_gradient.as<ConvFilterGrad>()->conv &&
         graph_.shape(first.inputs[0]) == graph_.shape(operands[0]);
}

void GradientSums::add_now(Entry& entry, ValueId gradient) {
  entry.sum = entry.sum == kNoValue
                  ? gradient
                  : graph_.add(Binary{BinaryFunction::kAdd}, {entry.sum, gradient});
}

// Each slice goes on the earliest run that ends where it starts, or else begins one.
void GradientSums::join_slices(Entry& entry) {
  struct Run {
    SliceGrad whole;
    int axis;
    ValueIds parts;
  };
  std::vector<Node> slices = std::exchange(entry.slices, {});
  std::ranges::stable_sort(slices, {},
                           [](const Node& node) -> const Shape& { return slice_of(node).start; });

  std::vector<Run> runs;
  std::multimap<std::pair<int, int64_t>, size_t> ends;  // by axis and place
  for (const Node& node : slices) {
    const Slice& slice = slice_of(node);
    const int axis = cut_axis(*node.as<SliceGrad>()).value_or(0);
    const std::pair start = {axis, slice.start[axis]};
    size_t run = runs.size();
    if (const auto found = ends.lower_bound(start); found != ends.end() && found->first == start) {
      run = ends.extract(found).mapped();
      runs[run].whole.slice.shape[axis] += slice.shape[axis];
    } else {
      runs.push_back({*node.as<SliceGrad>(), axis, {}});
    }
    runs[run].parts.push_back(node.inputs[0]);
    ends.emplace(std::pair(axis, start.second + slice.shape[axis]), run);
  }

  for (auto& [whole, axis, parts] : runs) {
    const ValueId joined =
        parts.size() == 1 ? parts[0] : graph_.add(Concat{axis}, std::move(parts));
    add_now(entry, whole.slice.shape == whole.input_shape ? joined : graph_.add(whole, {joined}));
  }
}

void GradientSums::join_filters(Entry& entry) {
  const std::vector<Node> filters = std::exchange(entry.filters, {});
  if (filters.size() == 1) return add_now(entry, filters[0].outputs[0]);
  const auto all = [&](size_t operand) {
    ValueIds parts;
    for (auto node = filters.rbegin(); node != filters.rend(); ++node)
      parts.push_back(node->inputs[operand]);
    return graph_.add(Concat{0}, std::move(parts));
  };
  const Origin origin = std::exchange(graph_.origin, filters[0].origin);
  add_now(entry, graph_.add(filters[0].primitive, {all(0), all(1)}));
  graph_.origin = origin;
}

}  // namespace hone::core
