#include "transforms/fusion/matcher.h"

#include <algorithm>
#include <utility>

#include "transforms/choose_layouts.h"

namespace hone::core {
namespace {

int count_parts(const Prologue& prologue) {
  const auto parts = {prologue.x.scale,      prologue.x.shift,      prologue.second.image,
                      prologue.second.scale, prologue.sample_scale, prologue.sample_shift};
  const auto absent = std::count(parts.begin(), parts.end(), kNoValue);
  return static_cast<int>(std::ssize(parts) - absent) + (prologue.activation ? 1 : 0);
}

}  // namespace

Matcher::Matcher(const Graph& graph, const FusionTable& table)
    : graph_(graph),
      table_(table),
      owners_(graph.nodes.size(), kNoNode),
      producers_(graph.values.size(), kNoNode),
      origins_(graph.values.size(), kNoNode),
      readers_(graph.values.size()),
      is_steady_(graph.values.size(), true) {
  for (const ValueId input : graph.inputs) is_steady_[input] = false;
  for (const ValueId output : graph.outputs) readers_[output].push_back(kNoNode);
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    const Node& node = graph.nodes[index];
    bool is_steady = true;
    for (const ValueId input : node.inputs) {
      readers_[input].push_back(index);
      is_steady = is_steady && is_steady_[input];
    }
    for (const ValueId output : node.outputs) {
      producers_[output] = index;
      origins_[output] = node.is_view() ? origins_[node.inputs[0]] : index;
      is_steady_[output] = is_steady;
    }
  }
}

bool Matcher::is_ready(ValueId value, int node) const {
  return origins_[value] < node ||
         (is_steady_[value] && !is_steady_[graph_.nodes[node].outputs[0]]);
}

const Node* Matcher::free_producer(ValueId value) const {
  const int node = producers_[value];
  return node != kNoNode && owners_[node] == kNoNode ? &graph_.nodes[node] : nullptr;
}

// The other operand, if `node` is this function of `image` and of an image of that extent.
ValueId Matcher::partner(const Node& node, BinaryFunction function, ValueId image,
                         Extent extent) const {
  const auto* binary = node.as<Binary>();
  if (binary == nullptr || binary->function != function) return kNoValue;
  const Value& whole = graph_.values[image];
  const Value& result = graph_.values[node.outputs[0]];
  if (result.shape != whole.shape || whole.shape.size() != 4 ||
      !same_places(whole.shape, whole.layout, result.layout)) {
    return kNoValue;
  }
  Shape shape = whole.shape;
  if (extent != Extent::kWhole) shape = {extent == Extent::kSample ? shape[0] : 1, shape[1], 1, 1};
  if (extent == Extent::kSample && shape == whole.shape) return kNoValue;
  const ValueId other = node.inputs[node.inputs[0] == image ? 1 : 0];
  return graph_.values[other].shape == shape && is_image(graph_.values[other]) ? other : kNoValue;
}

// If `image` is this function of another and an operand, goes back to that one and returns the
// operand.
ValueId Matcher::peel(ValueId& image, BinaryFunction function, Extent extent) const {
  const Node* node = free_producer(image);
  if (node == nullptr || node->as<Binary>() == nullptr) return kNoValue;
  for (const ValueId input : node->inputs) {
    const ValueId operand = partner(*node, function, input, extent);
    if (operand == kNoValue) continue;
    image = input;
    return operand;
  }
  return kNoValue;
}

Scaled Matcher::scaled(ValueId image) const {
  const ValueId shift = peel(image, BinaryFunction::kAdd, Extent::kChannel);
  const ValueId scale = peel(image, BinaryFunction::kMultiply, Extent::kChannel);
  return {image, scale, shift};
}

Prologue Matcher::activated(ValueId image) const {
  if (const Node* node = free_producer(image)) {
    const ValueIds& in = node->inputs;
    if (node->as<BatchCorrection>() != nullptr) {
      return {.x = {in[0], in[2], in[4]}, .second = {in[1], in[3]}};
    }
    const auto* unary = node->as<Unary>();
    if (unary != nullptr && table_.is_activation(*unary)) {
      return {.x = scaled(in[0]), .activation = *unary};
    }
  }
  return {.x = scaled(image)};
}

// In a batch of one, a scale by channel is also one by sample, so both readings are tried.
Prologue Matcher::prologue(ValueId image) const {
  const Prologue plain = activated(image);
  const ValueId shift = peel(image, BinaryFunction::kAdd, Extent::kSample);
  const ValueId scale = peel(image, BinaryFunction::kMultiply, Extent::kSample);
  Prologue by_sample = activated(image);
  by_sample.sample_scale = scale;
  by_sample.sample_shift = shift;
  return count_parts(by_sample) > count_parts(plain) ? by_sample : plain;
}

std::optional<Prologue> Matcher::strided_prologue(ValueId image) const {
  const Node* node = free_producer(image);
  if (node == nullptr || node->as<Relayout>() == nullptr) return std::nullopt;
  Unary line = {UnaryFunction::kAffine, 1, 0};
  for (image = node->inputs[0]; (node = free_producer(image)) != nullptr; image = node->inputs[0]) {
    const auto* before = node->as<Unary>();
    if (before == nullptr || before->function != UnaryFunction::kAffine) break;
    line = {line.function, line.alpha * before->alpha, line.alpha * before->beta + line.beta};
  }
  const Scaled x = scaled(image);
  if (graph_.values[x.image].layout.blocked()) return std::nullopt;
  return Prologue{.x = x, .activation = line, .is_strided = true};
}

// Clip's slope is taken at its output, and is the same at its input.
Scaled Matcher::gate_of(const Node& gradient) const {
  const Unary& function = gradient.as<UnaryGrad>()->unary;
  const Node* forward = free_producer(gradient.inputs[1]);
  const Unary* clip = forward != nullptr ? forward->as<Unary>() : nullptr;
  const bool is_own_clip = clip != nullptr && clip->function == UnaryFunction::kClip &&
                           function.function == clip->function && function.alpha == clip->alpha &&
                           function.beta == clip->beta;
  return scaled(is_own_clip ? forward->inputs[0] : gradient.inputs[1]);
}

// Appends a reader of the epilogue's y to it, if it can come after `stage`.
bool Matcher::absorb(const Node& node, int anchor, Epilogue& epilogue, Stage& stage) const {
  const auto enters = [&](Stage next, ValueId operand) {
    if (stage >= next || operand == kNoValue || !is_ready(operand, anchor)) return false;
    stage = next;
    return true;
  };
  const ValueId y = epilogue.y;
  const ValueId scale = partner(node, BinaryFunction::kMultiply, y, Extent::kChannel);
  const ValueId shift = partner(node, BinaryFunction::kAdd, y, Extent::kChannel);
  const ValueId addend = partner(node, BinaryFunction::kAdd, y, Extent::kWhole);
  const auto* unary = node.as<Unary>();
  const auto* gradient = node.as<UnaryGrad>();
  if (enters(Stage::kScale, scale)) {
    epilogue.scale = scale;
  } else if (enters(Stage::kShift, shift)) {
    epilogue.shift = shift;
  } else if (enters(Stage::kAddend, addend)) {
    epilogue.addend = scaled(addend);
  } else if (unary != nullptr && table_.is_activation(*unary) && stage < Stage::kActivation) {
    stage = Stage::kActivation;
    epilogue.activation = *unary;
  } else if (gradient != nullptr && table_.is_activation(gradient->unary) && node.inputs[0] == y &&
             enters(Stage::kActivation, node.inputs[1])) {
    epilogue.activation = gradient->unary;
    epilogue.gate = gate_of(node);
  } else {
    return false;
  }
  epilogue.y = node.outputs[0];
  return true;
}

// Statistics belong to the forward pass, and the other sums to the backward one.
bool Matcher::can_reduce(const Node& node, int anchor, const Epilogue& epilogue) const {
  const bool has_gate = epilogue.gate.image != kNoValue;
  const bool is_total =
      node.as<Sum>() != nullptr &&
      graph_.shape(node.outputs[0]) == Shape{1, graph_.shape(epilogue.y)[1], 1, 1};
  const bool fits = node.as<BatchStatistics>() != nullptr
                        ? !has_gate
                        : (is_total || node.as<BatchGradientSums>() != nullptr) &&
                              (has_gate || !epilogue.activation);
  return fits && node.inputs[0] == epilogue.y &&
         std::all_of(node.inputs.begin() + 1, node.inputs.end(),
                     [&](ValueId input) { return is_ready(input, anchor); });
}

void Matcher::extend(int anchor, Epilogue& epilogue, Stage stage) {
  const auto is_free = [&](int node) { return node != kNoNode && owners_[node] == kNoNode; };
  while (has_one_reader(epilogue.y)) {
    const int reader = readers_[epilogue.y].front();
    if (!is_free(reader) || !absorb(graph_.nodes[reader], anchor, epilogue, stage)) break;
    take(reader, anchor);
  }
  for (const int reader : readers_[epilogue.y]) {
    if (!is_free(reader) || !can_reduce(graph_.nodes[reader], anchor, epilogue)) continue;
    epilogue.reduction = graph_.nodes[reader];
    return take(reader, anchor);
  }
}

Epilogue Matcher::take_epilogue(int anchor) {
  Epilogue epilogue = {.y = graph_.nodes[anchor].outputs[0]};
  extend(anchor, epilogue, Stage::kStart);
  return epilogue;
}

std::optional<Launch> Matcher::take_pass(int node) {
  const Node& anchor = graph_.nodes[node];
  if (anchor.inputs.empty() || anchor.outputs.empty() || !is_image(graph_.values[anchor.inputs[0]]))
    return std::nullopt;
  ValueId input = anchor.inputs[0];
  Epilogue epilogue = {.y = input};
  if (anchor.as<Sum>() == nullptr && can_reduce(anchor, node, epilogue)) {
    epilogue = {.reduction = anchor};
  } else {
    if (partner(anchor, BinaryFunction::kAdd, input, Extent::kWhole) != kNoValue) {
      // An addend can only be scaled, so the operand with more behind it gets the prologue.
      if (count_parts(prologue(anchor.inputs[1])) > count_parts(prologue(input))) {
        epilogue.y = input = anchor.inputs[1];
      }
    } else if (anchor.as<UnaryGrad>() == nullptr) {
      return std::nullopt;
    }
    Stage stage = Stage::kShift;
    if (!absorb(anchor, node, epilogue, stage)) return std::nullopt;
    extend(node, epilogue, stage);
  }
  return Launch{
      .node = anchor, .prologues = {prologue(input)}, .epilogue = epilogue, .is_pass = true};
}

}  // namespace hone::core
