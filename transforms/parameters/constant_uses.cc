#include "transforms/parameters/constant_uses.h"

#include <algorithm>
#include <string>
#include <unordered_map>

#include "transforms/model_index.h"
#include "transforms/parameters/signal_flow.h"

namespace hone::core {
namespace {

using enum Purpose::Kind;
using enum Purpose::Start;

constexpr Purpose kClassToken = {kWeight, "class token", kZeros};
constexpr Purpose kNoWeight = {kFixed, "not a layer's operand"};

// The purpose of `op`'s input, given what it would be if `op` took matrices as PyTorch holds them.
Purpose as_oriented_by(const Operator& op, size_t slot, Purpose purpose) {
  const bool multiplies = is_one_of(op, {"Gemm", "MatMul"});
  const bool flagged = multiplies && op.find<int64_t>(slot == 0 ? "transA" : "transB") > 0;
  const bool transposes = multiplies ? flagged != (slot == 1) : is_operator(&op, "Transpose");
  if (transposes && (purpose.start == kDrawn || purpose.start == kDrawnTransposed)) {
    purpose.start = purpose.start == kDrawn ? kDrawnTransposed : kDrawn;
  }
  return purpose;
}

// A mask multiplies by 0 and 1, or adds 0 and something that a softmax turns into 0.
bool is_mask(const Tensor& tensor, bool multiplies) {
  constexpr float kVanishing = -100;
  const std::vector<float> values = tensor.to_floats();
  const auto zeros = std::count(values.begin(), values.end(), 0.0F);
  const auto marks = std::count_if(values.begin(), values.end(), [&](float value) {
    return multiplies ? value == 1 : value <= kVanishing;
  });
  return zeros > 0 && marks > 0 && zeros + marks == std::ssize(values);
}

class Judge {
 public:
  explicit Judge(const Model& model) : model_(model), index_(model), flow_(model, index_) {}

  std::vector<ConstantUse> uses() {
    std::vector<ConstantUse> found;
    // Backwards, so that a rearranged constant's purpose is known when its source is met.
    for (size_t reader = model_.operators.size(); reader-- > 0;) {
      const Operator& op = model_.operators[reader];
      const bool joins_layers = is_concat_between_layers(op);
      for (size_t slot = op.inputs.size(); slot-- > 0;) {
        const std::string& name = op.inputs[slot];
        if (flow_.source(op, slot) == nullptr) continue;
        const Purpose purpose = as_oriented_by(op, slot, judge(op, slot, joins_layers));
        if (model_.constants.contains(name)) {
          found.push_back({reader, slot, purpose});
        } else if (purpose.kind != kFixed || !served_.contains(name)) {
          served_.insert_or_assign(name, purpose);
        }
      }
    }
    std::reverse(found.begin(), found.end());
    return found;
  }

 private:
  [[nodiscard]] bool is_concat_between_layers(const Operator& op) const {
    const auto is_after = [&](const std::string& input) { return flow_.is_after_a_layer(input); };
    return is_operator(&op, "Concat") && std::ranges::any_of(op.inputs, is_after) &&
           flow_.feeds_a_layer(op);
  }

  // PyTorch spells a group norm as an instance norm of [0, groups, -1], with a scale of 1 and a
  // shift of 0 that are no parameters. The real ones follow as Mul and Add.
  [[nodiscard]] bool spells_a_group_norm(const Operator& op) const {
    if (!is_operator(&op, "InstanceNormalization") || !flow_.is_filled(op, 1, 1) ||
        !flow_.is_filled(op, 2, 0)) {
      return false;
    }
    const Operator* reshape = index_.producer(op.inputs[0]);
    if (!is_operator(reshape, "Reshape") || reshape->inputs.size() != 2) return false;
    const auto target = model_.constants.find(reshape->inputs[1]);
    return target != model_.constants.end() &&
           target->second.to_integers() == Shape{0, flow_.source(op, 1)->size(), -1};
  }

  [[nodiscard]] Purpose judge(const Operator& op, size_t slot, bool joins_layers) const {
    if (!flow_.carries_signal(op)) {
      Purpose purpose = kNoWeight;
      for (const std::string& output : op.outputs) {
        const auto served = served_.find(output);
        if (served != served_.end() && purpose.kind == kFixed) purpose = served->second;
      }
      return passes_on(op, slot) ? purpose : kNoWeight;
    }
    if (flow_.is_filter_bank(op)) return {kFixed, "filter bank of a signal front end"};
    if (spells_a_group_norm(op)) return {kFixed, "placeholder in a group norm"};
    for (const LayerOperand& operand : layer_operands()) {
      if (!is_operator(&op, operand.type) || operand.slot != slot) continue;
      // An initial state of zeros, say, that is expanded to the batch.
      const bool is_filler =
          flow_.source(op, slot)->shape().empty() && operand.purpose.start != kSlope;
      return is_filler ? Purpose{kFixed, "scalar"} : operand.purpose;
    }
    if (is_operator(&op, "Clip")) return {kFixed, "clip bound"};
    if (is_arithmetic(op))
      return judge_arithmetic(op, *flow_.source(op, slot), op.inputs[1 - slot]);
    if (flow_.source(op, slot)->size() <= 1) return {kFixed, "scalar"};
    return joins_layers ? kClassToken : kNoWeight;
  }

  [[nodiscard]] Purpose judge_arithmetic(const Operator& op, const Tensor& constant,
                                         const std::string& data) const {
    const bool adds = op.type == "Add";
    if (constant.size() <= 1) {
      const bool is_bias = adds && !constant.shape().empty() && has_one_channel(data);
      return is_bias ? kBiasPurpose : Purpose{kFixed, "scalar"};
    }
    if (is_mask(constant, op.type == "Mul")) return {kFixed, "mask"};
    if (!flow_.is_after_a_layer(data) && !flow_.is_within_a_layer(data)) {
      return {kFixed, "input normalisation"};
    }
    // TensorFlow spells a normalisation as x * factor + (shift - mean * factor).
    const bool shifts = adds || (op.type == "Sub" && data == op.inputs[1]);
    if (!shifts && op.type != "Mul") return {kFixed, "fixed normalisation"};

    const Shape& shape = constant.shape();
    const bool per_channel = std::count(shape.begin(), shape.end(), 1) + 1 == std::ssize(shape);
    const bool feeds_layer = flow_.feeds_a_layer(op);
    const Operator* step = index_.producer(data);
    if (!adds && is_operator(step, "Div") &&
        is_operator(index_.producer(step->inputs.back()), "Sqrt"))
      return kScalePurpose;
    if (per_channel && (feeds_layer || flow_.is_within_a_layer(data))) {
      return shifts ? kBiasPurpose : Purpose{kWeight, "per-channel scale", kOnes};
    }
    if (!feeds_layer) return {kFixed, "anchor table"};
    return adds ? Purpose{kWeight, "position embedding", kDrawn}
                : Purpose{kFixed, "table of factors"};
  }

  // Whether the value comes from a layer with one output channel, whose bias looks like a scalar.
  [[nodiscard]] bool has_one_channel(const std::string& value) const {
    const Operator* layer = index_.producer(value);
    if (layer == nullptr || !is_one_of(*layer, {"Conv", "MatMul"})) return false;
    const Tensor* weights = flow_.source(*layer, 1);
    if (weights == nullptr || weights->shape().empty()) return false;
    const bool channels_first =
        layer->type == "Conv" || is_operator(index_.producer(layer->inputs[1]), "Transpose");
    return (channels_first ? weights->shape().front() : weights->shape().back()) == 1;
  }

  const Model& model_;
  const ModelIndex index_;
  const SignalFlow flow_;
  std::unordered_map<std::string, Purpose> served_;  // by rearranged constants
};

}  // namespace

std::vector<ConstantUse> constant_uses(const Model& model) { return Judge(model).uses(); }

}  // namespace hone::core
