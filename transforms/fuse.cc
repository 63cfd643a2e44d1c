#include "transforms/fuse.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "transforms/choose_layouts.h"
#include "transforms/fusion/matcher.h"

namespace hone::core {
namespace {

void list_operands(Launch& launch) {
  ValueIds& reads = launch.reads = launch.node.inputs;
  ValueIds& writes = launch.writes = launch.node.outputs;
  const auto read = [&](const Scaled& x) {
    reads.insert(reads.end(), {x.image, x.scale, x.shift});
  };
  if (launch.is_pass) {
    reads.clear();
    writes.clear();
  } else {
    const bool has_extra = launch.filter_gradient != kNoValue || launch.node.as<Sum>() != nullptr;
    const size_t replaced = std::min<size_t>(launch.prologues.size(), has_extra ? 1 : 2);
    std::fill_n(reads.begin(), replaced, kNoValue);
    if (launch.epilogue) writes.front() = kNoValue;
  }
  for (const Prologue& prologue : launch.prologues) {
    read(prologue.x);
    read(prologue.second);
    reads.insert(reads.end(), {prologue.sample_scale, prologue.sample_shift, prologue.expansion});
  }
  if (const auto& epilogue = launch.epilogue) {
    reads.insert(reads.end(), {epilogue->scale, epilogue->shift});
    read(epilogue->addend);
    read(epilogue->gate);
    writes.push_back(epilogue->y);
    if (const auto& reduction = epilogue->reduction) {
      reads.insert(reads.end(), reduction->inputs.begin() + 1, reduction->inputs.end());
      writes.insert(writes.end(), reduction->outputs.begin(), reduction->outputs.end());
    }
  }
  writes.push_back(launch.filter_gradient);
  writes.remove(kNoValue);
  reads.remove(kNoValue);
  std::sort(reads.begin(), reads.end());
  reads.erase(std::unique(reads.begin(), reads.end()), reads.end());
}

// A launch stands where its anchor did, and takes only nodes whose other operands are ready there.
class Fuser {
 public:
  Fuser(const Graph& graph, const FusionTable& table)
      : graph_(graph), table_(table), matcher_(graph, table), launches_(graph.nodes.size()) {}

  std::vector<Launch> run() {
    for (int node = 0; node < std::ssize(graph_.nodes); ++node) {
      if (matcher_.owner(node) != Matcher::kNoNode) continue;
      std::optional<Launch> launch = fuse_around(node);
      if (!launch) continue;
      launches_[node] = std::make_unique<Launch>(*std::move(launch));
      matcher_.take(node, node);
    }
    const std::vector<bool> is_needed = complete_needed_launches();
    ordered_.reserve(std::count(is_needed.begin(), is_needed.end(), true));
    for (int node = 0; node < std::ssize(graph_.nodes); ++node) {
      if (is_needed[node]) emit(node);
    }
    return std::move(ordered_);
  }

 private:
  std::optional<Launch> fuse_around(int anchor) {
    const Node& node = graph_.nodes[anchor];
    const Openings openings = table_.openings(graph_, node);
    Launch launch = {.node = node};
    ValueIds inputs(node.inputs.begin(), node.inputs.begin() + openings.prologues);
    if (node.as<Sum>() != nullptr) {
      const ValueIds factors = factors_of(node.inputs[0]);
      if (openings.prologues > 0) {
        inputs = factors;
      } else {
        for (const ValueId factor : factors) launch.prologues.push_back({.x = {factor}});
      }
    } else if (openings.prologues == 0) {
      return matcher_.take_pass(anchor);
    }
    if (const Node* gradient = openings.filter_gradient ? take_filter_gradient(anchor) : nullptr) {
      inputs.push_back(gradient->inputs[0]);
      launch.filter_gradient = gradient->outputs[0];
    }
    for (const ValueId input : inputs) launch.prologues.push_back(matcher_.prologue(input));
    if (openings.strided_input) {
      launch.prologues[0] = matcher_.strided_prologue(inputs[0]).value_or(launch.prologues[0]);
    }
    if (openings.expansion)
      launch.prologues[0] = expansion_of(inputs[0]).value_or(launch.prologues[0]);
    if (openings.epilogue) launch.epilogue = matcher_.take_epilogue(anchor);
    return launch;
  }

  // The launch that would write `image`, as a prologue, if it only widens a stored image pointwise
  // and nothing else needs its result.
  [[nodiscard]] std::optional<Prologue> expansion_of(ValueId image) const {
    const int writer = writer_of(image);
    if (writer == Matcher::kNoNode || !launches_[writer] || !matcher_.has_one_reader(image))
      return std::nullopt;
    const Launch& launch = *launches_[writer];
    const auto* conv = launch.node.as<Conv>();
    if (conv == nullptr || *conv != Conv{} || !launch.epilogue) return std::nullopt;
    const ValueId x = launch.node.inputs[0];
    const Epilogue& epilogue = *launch.epilogue;
    if (launch.prologues[0].x.image != x || graph_.shape(x)[1] >= graph_.shape(image)[1] ||
        epilogue.y != image || epilogue.addend.image != kNoValue ||
        epilogue.gate.image != kNoValue) {
      return std::nullopt;
    }
    return Prologue{.x = {x, epilogue.scale, epilogue.shift},
                    .activation = epilogue.activation,
                    .expansion = launch.node.inputs[1]};
  }

  // The operands of a product that is only summed, or else the value itself.
  [[nodiscard]] ValueIds factors_of(ValueId value) const {
    const Node* node = matcher_.free_producer(value);
    const Binary* binary = node != nullptr ? node->as<Binary>() : nullptr;
    const bool is_product = binary != nullptr && binary->function == BinaryFunction::kMultiply &&
                            matcher_.has_one_reader(value) &&
                            graph_.shape(node->inputs[0]) == graph_.shape(node->inputs[1]);
    return is_product ? node->inputs : ValueIds{value};
  }

  // Differentiation puts it right after the data's gradient.
  const Node* take_filter_gradient(int anchor) {
    if (anchor + 1 == std::ssize(graph_.nodes)) return nullptr;
    const Node& data = graph_.nodes[anchor];
    const Node& next = graph_.nodes[anchor + 1];
    const auto* gradient = next.as<ConvFilterGrad>();
    if (gradient == nullptr || gradient->conv != data.as<ConvDataGrad>()->conv ||
        next.inputs[1] != data.inputs[0] || !matcher_.is_ready(next.inputs[0], anchor) ||
        graph_.shape(next.inputs[0]) != graph_.shape(data.outputs[0])) {
      return nullptr;
    }
    matcher_.take(anchor + 1, anchor);
    return &next;
  }

  // For a free node whose result has to be in memory after all.
  [[nodiscard]] Launch launch_alone(const Node& node) const {
    if (node.outputs.size() == 1 && is_image(graph_.values[node.outputs[0]])) {
      const Prologue prologue = matcher_.prologue(node.outputs[0]);
      if (prologue.x.image != node.outputs[0]) {
        return {.node = node,
                .prologues = {prologue},
                .epilogue = Epilogue{.y = node.outputs[0]},
                .is_pass = true};
      }
    }
    return {.node = node};
  }

  [[nodiscard]] int writer_of(ValueId value) const {
    const int producer = matcher_.producer(value);
    if (producer == Matcher::kNoNode) return producer;
    return matcher_.owner(producer) != Matcher::kNoNode ? matcher_.owner(producer) : producer;
  }

  std::vector<bool> complete_needed_launches() {
    std::vector<int> pending;
    for (const ValueId output : graph_.outputs) pending.push_back(writer_of(output));
    for (int node = 0; node < std::ssize(graph_.nodes); ++node) {
      if (changes_state(graph_.nodes[node].primitive)) pending.push_back(node);
    }
    std::vector<bool> is_needed(graph_.nodes.size());
    while (!pending.empty()) {
      const int node = pending.back();
      pending.pop_back();
      if (node == Matcher::kNoNode || is_needed[node]) continue;
      is_needed[node] = true;
      std::unique_ptr<Launch>& launch = launches_[node];
      if (!launch) launch = std::make_unique<Launch>(launch_alone(graph_.nodes[node]));
      list_operands(*launch);
      if (launch->node.as<MaxPool>() != nullptr && launch->epilogue &&
          !matcher_.is_read(launch->node.outputs[1])) {
        launch->writes.remove(launch->node.outputs[1]);
      }
      for (const ValueId value : launch->reads) pending.push_back(writer_of(value));
    }
    return is_needed;
  }

  // Only views and steady values can stand later than their reader, so this never goes deep.
  void emit(int node) {  // NOLINT(misc-no-recursion)
    if (node == Matcher::kNoNode) return;
    const std::unique_ptr<Launch> launch = std::move(launches_[node]);
    if (!launch) return;
    for (const ValueId value : launch->reads) emit(writer_of(value));
    ordered_.push_back(std::move(*launch));
  }

  const Graph& graph_;
  const FusionTable& table_;
  Matcher matcher_;
  std::vector<std::unique_ptr<Launch>> launches_;  // by anchor
  std::vector<Launch> ordered_;
};

}  // namespace

bool sums_each_sample(const Graph& graph, const Node& node) {
  if (node.as<Sum>() == nullptr) return false;
  const Value& x = graph.values[node.inputs[0]];
  const Value& y = graph.values[node.outputs[0]];
  return is_image(x) && is_image(y) && y.shape == Shape{x.shape[0], x.shape[1], 1, 1};
}

std::vector<Launch> fuse(const Graph& graph, const FusionTable& table) {
  return Fuser(graph, table).run();
}

}  // namespace hone::core
