#include "transforms/fusion/formulas.h"

#include <algorithm>
#include <utility>

#include "transforms/fusion/launch_uses.h"

namespace hone::core {
namespace {

template <typename... Kinds>
bool is_any(const Node& node) {
  return ((node.as<Kinds>() != nullptr) || ...);
}

bool adds_up(const Node& node) { return is_any<Sum, ScatterAdd>(node); }

bool suits_a_formula(const Node& node) {
  return adds_up(node) ||
         is_any<Unary, UnaryGrad, Binary, Dropout, Expand, Relayout, Slice, Gather>(node);
}

// Whether the node reads that input only at the place that it is working on.
bool reads_in_step(const Node& node, size_t input) {
  return !is_any<Slice, Gather>(node) && (input == 0 || is_any<UnaryGrad, Binary>(node));
}

using Indices = ShortList<int>;  // ascending

void unite(Indices& indices, const Indices& more) {
  indices.insert(indices.end(), more.begin(), more.end());
  std::ranges::sort(indices);
  indices.erase(std::unique(indices.begin(), indices.end()), indices.end());
}

// A formula stands where its last member did. So it can grow only until another launch reads one of
// its results, or changes state.
class FormulaJoiner {
 public:
  FormulaJoiner(const Graph& graph, std::vector<Launch> launches)
      : graph_(graph),
        uses_(graph, launches),
        launches_(std::move(launches)),
        groups_(launches_.size()),
        producers_(graph.values.size(), kNone),
        writers_(graph.values.size(), kNone),
        last_readers_(graph.values.size(), kNone) {
    for (int node = 0; node < std::ssize(graph.nodes); ++node) {
      for (const ValueId output : graph.nodes[node].outputs) producers_[output] = node;
    }
  }

  std::vector<Launch> run() {
    for (int index = 0; index < std::ssize(launches_); ++index) add(index);
    std::vector<Launch> result;
    result.reserve(launches_.size());
    for (int index = 0; index < std::ssize(launches_); ++index) {
      if (!groups_[index].members.empty()) result.push_back(launch_for(groups_[index]));
      for (const int view : groups_[index].views) result.push_back(std::move(launches_[view]));
    }
    return result;
  }

 private:
  static constexpr int kNone = -1;

  // It is kept under the index of its last member.
  struct Group {
    Indices members;
    Indices nodes;       // none where it is no formula
    Indices views = {};  // of its results, which move along with it
    bool is_open = false;
  };

  // All that the launch computes, if that is a formula.
  [[nodiscard]] Indices nodes_of(const Launch& launch) const {
    Indices nodes;
    for (ValueIds pending = launch.writes; !pending.empty();) {
      const int index = producers_[pending.back()];
      pending.pop_back();
      if (index == kNone || !suits_a_formula(graph_.nodes[index])) return {};
      const Node& node = graph_.nodes[index];
      const Shape& domain = domain_of(graph_, node);
      if (element_count(domain) == 0 || domain != domain_of(graph_, launch.node)) return {};
      if (adds_up(node) && std::ranges::count(launch.writes, node.outputs[0]) == 0) return {};
      unite(nodes, {index});
      for (const ValueId input : node.inputs) {
        if (std::ranges::count(launch.reads, input) == 0) pending.push_back(input);
      }
    }
    return nodes;
  }

  [[nodiscard]] const Shape& domain(const Group& group) const {
    return domain_of(graph_, graph_.nodes[group.nodes.front()]);
  }

  [[nodiscard]] bool can_be_handed_over(ValueId value, const Group& reader) const {
    const Node& producer = graph_.nodes[producers_[value]];
    if (reader.nodes.empty() || adds_up(producer) || producer.is_view()) return false;
    return std::ranges::all_of(reader.nodes, [&](int index) {
      const Node& node = graph_.nodes[index];
      for (size_t i = 0; i < node.inputs.size(); ++i) {
        if (node.inputs[i] == value && !reads_in_step(node, i)) return false;
      }
      return true;
    });
  }

  void add(int index) {
    const Launch& launch = launches_[index];
    if (changes_state(launch.node.primitive)) last_commit_ = index;
    const int viewed = launch.node.is_view() ? writers_[launch.reads[0]] : kNone;
    if (viewed != kNone && groups_[viewed].is_open) {
      groups_[viewed].views.push_back(index);
      writers_[launch.writes[0]] = viewed;
      return;
    }
    Group& group = groups_[index] = {{index}, nodes_of(launch)};
    group.is_open = !group.nodes.empty() && uses_.varies(launch);
    for (const ValueId value : launch.reads) {
      const int writer = writers_[value];
      if (writer != kNone && !can_be_handed_over(value, group)) groups_[writer].is_open = false;
    }
    for (const ValueId value : launch.reads) {
      const int writer = writers_[value];
      if (writer != kNone && writer != index && !absorb(index, writer))
        groups_[writer].is_open = false;
    }
    // Two readers of one large tensor are better off fetching it once.
    for (const ValueId value : launch.reads) {
      const int reader = last_readers_[value];
      if (group.is_open && reader != kNone && graph_.values[value].shape == domain(group))
        absorb(index, reader);
    }
    for (const int member : group.members) {
      for (const ValueId value : launches_[member].reads) last_readers_[value] = index;
      for (const ValueId value : launches_[member].writes) writers_[value] = index;
    }
    for (const int view : group.views) writers_[launches_[view].writes[0]] = index;
  }

  bool absorb(int index, int earlier) {
    Group& group = groups_[index];
    Group& other = groups_[earlier];
    if (other.members.empty()) return true;  // by way of another value
    if (!group.is_open || !other.is_open || earlier < last_commit_ ||
        domain(other) != domain(group) ||
        group.nodes.size() + other.nodes.size() > kMostFormulaNodes) {
      return false;
    }
    unite(group.members, other.members);
    unite(group.nodes, other.nodes);
    unite(group.views, other.views);
    other = {};
    return true;
  }

  Launch launch_for(const Group& group) {
    Launch& first = launches_[group.members.front()];
    if (group.members.size() == 1 && (group.nodes.empty() || first.epilogue))
      return std::move(first);
    std::vector<Launch> members;
    members.reserve(group.members.size());
    for (const int member : group.members) members.push_back(std::move(launches_[member]));
    Launch launch = uses_.joined(members);
    launch.formula.reserve(group.nodes.size());
    for (const int node : group.nodes) launch.formula.push_back(graph_.nodes[node]);
    return launch;
  }

  const Graph& graph_;
  LaunchUses uses_;
  std::vector<Launch> launches_;
  std::vector<Group> groups_;
  int last_commit_ = kNone;
  // By value: its node, and the groups that write it and that last read it.
  std::vector<int> producers_;
  std::vector<int> writers_;
  std::vector<int> last_readers_;
};

}  // namespace

const Shape& domain_of(const Graph& graph, const Node& node) {
  return graph.values[adds_up(node) ? node.inputs[0] : node.outputs[0]].shape;
}

std::vector<Launch> join_formulas(const Graph& graph, std::vector<Launch> launches) {
  return FormulaJoiner(graph, std::move(launches)).run();
}

}  // namespace hone::core
