#include "transforms/unroll_lstms.h"

#include <array>
#include <utility>
#include <vector>

#include "graph/limits.h"
#include "transforms/remove_dead_nodes.h"

namespace hone::core {
namespace {

class Unroller {
 public:
  Unroller(Graph& graph, const Node& node, const Lstm& lstm)
      : graph_(graph),
        node_(node),
        lstm_(lstm),
        state_(graph.shape(node.inputs.back())),
        steps_(graph.shape(node.inputs[0])[0] / state_[0]) {
    limits::kTensors.check(steps_);
  }

  void forward() {
    ValueId hidden = node_.inputs[2];
    ValueId cell = node_.inputs[3];
    std::array<ValueIds, 4> results;
    results.fill(ValueIds(steps_));
    for (int64_t i = 0; i < steps_; ++i) {
      const int64_t time = time_of(i);
      results[3][time] = hidden;
      const ValueId projected = at(node_.inputs[0], time);
      const ValueId sums = plus(graph_.add(Conv{}, {hidden, node_.inputs[1]}), projected);
      ValueIds gates;
      for (const int index : {kInput, kOutput, kForget, kCandidate})
        gates.push_back(graph_.add(function_of(index), {gate(sums, index)}));
      const ValueId kept = times(gates[kForget], cell);
      cell = plus(kept, times(gates[kInput], gates[kCandidate]));
      hidden = times(gates[kOutput], graph_.add(kTanh, {cell}));
      results[0][time] = hidden;
      results[1][time] = graph_.add(Concat{1}, gates);
      results[2][time] = cell;
    }
    for (size_t output = 0; output < results.size(); ++output) define(output, results[output]);
  }

  void backward() {
    ValueIds dsums(steps_);
    ValueId dhidden = kNoValue;
    ValueId dcell = kNoValue;
    for (int64_t i = steps_; i-- > 0;) {
      const int64_t time = time_of(i);
      const ValueId all = at(node_.inputs[2], time);
      const std::array gates = {gate(all, kInput), gate(all, kOutput), gate(all, kForget),
                                gate(all, kCandidate)};
      const ValueId earlier_cell = i > 0 ? at(node_.inputs[3], time_of(i - 1)) : node_.inputs[4];
      const ValueId squashed = graph_.add(kTanh, {at(node_.inputs[3], time)});
      dhidden = plus(dhidden, at(node_.inputs[0], time));
      dcell = plus(dcell, graph_.add(UnaryGrad{kTanh}, {times(dhidden, gates[kOutput]), squashed}));
      ValueIds d = {times(dcell, gates[kCandidate]), times(dhidden, squashed),
                    times(dcell, earlier_cell), times(dcell, gates[kInput])};
      for (int index = 0; index < std::ssize(d); ++index)
        d[index] = graph_.add(UnaryGrad{function_of(index)}, {d[index], gates[index]});
      dsums[time] = graph_.add(Concat{1}, d);
      dhidden = graph_.add(Conv{}, {dsums[time], node_.inputs[1]});
      dcell = times(dcell, gates[kForget]);
    }
    define(0, dsums);
    define(1, {dhidden});
    define(2, {dcell});
  }

 private:
  enum : int { kInput, kOutput, kForget, kCandidate };
  static constexpr Unary kTanh = {UnaryFunction::kTanh};

  static Unary function_of(int gate) {
    return gate == kCandidate ? kTanh : Unary{UnaryFunction::kSigmoid};
  }
  [[nodiscard]] int64_t time_of(int64_t step) const {
    return lstm_.backwards ? steps_ - 1 - step : step;
  }

  // Rows of so many steps as [groups, steps, samples of a group, features].
  ValueId grouped(ValueId rows, int64_t steps) {
    const Shape shape = {lstm_.groups, steps, state_[0] / lstm_.groups, graph_.shape(rows)[1]};
    return graph_.add(Reshape{shape}, {rows});
  }
  ValueId at(ValueId sequence, int64_t time) {
    const ValueId all = grouped(sequence, steps_);
    Slice step = {{0, time, 0, 0}, Shape(4, 1), graph_.shape(all)};
    step.shape[1] = 1;
    return graph_.add(Reshape{{state_[0], step.shape[3], 1, 1}}, {graph_.add(step, {all})});
  }
  ValueId gate(ValueId gates, int index) {
    return graph_.add(Slice{{0, index * state_[1], 0, 0}, Shape(4, 1), state_}, {gates});
  }
  ValueId plus(ValueId a, ValueId b) {
    return a == kNoValue ? b : graph_.add(Binary{BinaryFunction::kAdd}, {a, b});
  }
  ValueId times(ValueId a, ValueId b) {
    return graph_.add(Binary{BinaryFunction::kMultiply}, {a, b});
  }

  void define(size_t output, ValueIds steps) {
    for (ValueId& step : steps) step = grouped(step, 1);
    const ValueId all = graph_.add(Concat{1}, std::move(steps));
    const ValueId result = node_.outputs[output];
    graph_.nodes.push_back({Reshape{graph_.shape(result)}, {all}, {result}, node_.origin});
  }

  Graph& graph_;
  const Node& node_;
  Lstm lstm_;
  Shape state_;
  int64_t steps_;
};

}  // namespace

void unroll_lstms(Graph& graph,
                  const std::function<bool(int64_t samples, int64_t features)>& keeps) {
  bool has_changed = false;
  for (Node& node : std::exchange(graph.nodes, {})) {
    const auto* grad = node.as<LstmGrad>();
    const Lstm* lstm = grad != nullptr ? &grad->lstm : node.as<Lstm>();
    const Shape state = lstm != nullptr ? graph.shape(node.inputs.back()) : Shape{};
    if (lstm == nullptr || (keeps && keeps(state[0], state[1]))) {
      graph.nodes.push_back(std::move(node));
      continue;
    }
    has_changed = true;
    graph.origin = node.origin;
    Unroller unroller(graph, node, *lstm);
    grad != nullptr ? unroller.backward() : unroller.forward();
  }
  if (has_changed) remove_dead_nodes(graph);
}

}  // namespace hone::core
