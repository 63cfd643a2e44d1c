#include "transforms/pick_channels.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "transforms/sole_readers.h"

namespace hone::core {
namespace {

// Empty unless the node takes fixed places along its first input's last axis, and all of the rest.
ChannelPicks picks_of(const Graph& graph, const Node& node) {
  const Shape from = graph.shape(node.inputs[0]);
  const Shape to = graph.shape(node.outputs[0]);
  const int last = static_cast<int>(from.size()) - 1;
  if (last < 0 || from[last] > kMostPixelChannels || to.size() != from.size() ||
      !std::equal(from.begin(), from.end() - 1, to.begin())) {
    return {};
  }
  ChannelPicks picks;
  if (const auto* slice = node.as<Slice>()) {
    if (std::count(slice->start.begin(), slice->start.end() - 1, 0) != last) return {};
    for (int64_t i = 0; i < to[last]; ++i)
      picks.push_back(slice->start[last] + i * slice->step[last]);
  } else if (node.as<Gather>() != nullptr && node.as<Gather>()->axis == last) {
    const Value& indices = graph.values[node.inputs[1]];
    if (indices.role != Role::kConstant || element_count(indices.shape) != to[last]) return {};
    picks = indices.constant.to_integers();
  }
  const auto is_channel = [&](int64_t place) { return place >= 0 && place < from[last]; };
  return std::all_of(picks.begin(), picks.end(), is_channel) ? picks : ChannelPicks();
}

}  // namespace

std::vector<ChannelPicks> pick_channels(Graph& graph) {
  const std::vector<Node*> readers = find_sole_readers(graph);
  const std::unordered_set<ValueId> outputs(graph.outputs.begin(), graph.outputs.end());
  std::vector<ChannelPicks> all(graph.inputs.size());
  for (size_t index = 0; index < graph.inputs.size(); ++index) {
    const ValueId input = graph.inputs[index];
    const Node* reader = readers[input];
    if (reader == nullptr || reader->outputs.size() != 1 || outputs.contains(reader->outputs[0]))
      continue;
    all[index] = picks_of(graph, *reader);
    if (all[index].empty()) continue;
    const ValueId picked = reader->outputs[0];
    std::swap(graph.values[picked].role, graph.values[input].role);
    std::swap(graph.values[picked].name, graph.values[input].name);
    graph.inputs[index] = picked;
  }
  std::erase_if(graph.nodes, [&](const Node& node) {
    return !node.outputs.empty() && graph.values[node.outputs[0]].role == Role::kInput;
  });
  return all;
}

}  // namespace hone::core
