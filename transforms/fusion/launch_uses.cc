#include "transforms/fusion/launch_uses.h"

#include <algorithm>
#include <map>

namespace hone::core {

LaunchUses::LaunchUses(const Graph& graph, std::span<const Launch> launches)
    : varies_(graph.values.size()), reads_(graph.values.size()) {
  for (const ValueId input : graph.inputs) varies_[input] = true;
  for (const ValueId output : graph.outputs) ++reads_[output];
  for (const Launch& launch : launches) {
    const bool passes_on = varies(launch);
    for (const ValueId value : launch.reads) ++reads_[value];
    for (const ValueId value : launch.writes) varies_[value] = passes_on;
  }
}

bool LaunchUses::varies(const Launch& launch) const {
  return std::ranges::any_of(launch.reads, [&](ValueId value) { return varies(value); });
}

Launch LaunchUses::joined(std::span<const Launch> members) const {
  std::map<ValueId, int> inner_reads;
  for (const Launch& member : members) {
    for (const ValueId value : member.reads) ++inner_reads[value];
  }
  Launch launch = {.node = members.back().node};
  for (const Launch& member : members) {
    for (const ValueId value : member.writes) {
      if (inner_reads[value] < reads_[value]) launch.writes.push_back(value);
      inner_reads.erase(value);
    }
  }
  for (const auto& [value, count] : inner_reads) launch.reads.push_back(value);
  return launch;
}

}  // namespace hone::core
