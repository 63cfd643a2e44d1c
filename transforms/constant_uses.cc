#include "transforms/constant_uses.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "graph/subgraphs.h"
#include "transforms/model_index.h"

namespace hone::core {
namespace {

using enum Purpose::Kind;
using enum Purpose::Start;

constexpr Purpose kFilter = {kSharableWeight, "filter", kDrawn};
constexpr Purpose kMatrix = {kSharableWeight, "matrix", kDrawn};
constexpr Purpose kBias = {kWeight, "bias", kZeros};
constexpr Purpose kScale = {kWeight, "normalisation scale", kOnes};
constexpr Purpose kShift = {kWeight, "normalisation shift", kZeros};
constexpr Purpose kClassToken = {kWeight, "class token", kZeros};
constexpr Purpose kNoWeight = {kFixed, "not a layer's operand"};

struct LayerOperand {
  std::string_view type;
  size_t slot;
  Purpose purpose;
};

constexpr LayerOperand kLayerOperands[] = {
    {"BatchNormalization", 1, kScale},
    {"BatchNormalization", 2, kShift},
    {"BatchNormalization", 3, {kStatistic, "running mean", kZeros}},
    {"BatchNormalization", 4, {kStatistic, "running variance", kOnes}},
    {"Conv", 1, kFilter},
    {"Conv", 2, kBias},
    {"ConvTranspose", 1, kFilter},
    {"ConvTranspose", 2, kBias},
    {"Einsum", 0, kMatrix},
    {"Einsum", 1, kMatrix},
    {"Gather", 0, {kSharableWeight, "embedding table", kDrawn}},
    {"Gemm", 0, kMatrix},
    {"Gemm", 1, kMatrix},
    {"Gemm", 2, kBias},
    {"GroupNormalization", 1, kScale},
    {"GroupNormalization", 2, kShift},
    {"GRU", 1, kMatrix},
    {"GRU", 2, kMatrix},
    {"GRU", 3, kBias},
    {"InstanceNormalization", 1, kScale},
    {"InstanceNormalization", 2, kShift},
    {"LayerNormalization", 1, kScale},
    {"LayerNormalization", 2, kShift},
    {"LSTM", 1, kMatrix},
    {"LSTM", 2, kMatrix},
    {"LSTM", 3, kBias},
    {"MatMul", 0, kMatrix},
    {"MatMul", 1, kMatrix},
    {"PRelu", 1, {kWeight, "PReLU slope", kSlope}},
    {"RMSNormalization", 1, kScale},
    {"RNN", 1, kMatrix},
    {"RNN", 2, kMatrix},
    {"RNN", 3, kBias},
};

// Whether the output holds elements of the first input and nothing else.
bool rearranges(const Operator& op) {
  return is_one_of(op, {"Cast", "Expand", "Flatten", "Gather", "Identity", "Reshape", "Slice",
                        "Squeeze", "Tile", "Transpose", "Unsqueeze"});
}

// Whether the outputs hold elements of this input, among those of others.
bool passes_on(const Operator& op, size_t slot) {
  if (is_operator(&op, "If")) return slot > 0;
  return is_operator(&op, "Concat") || (slot == 0 && (rearranges(op) || is_operator(&op, "Split")));
}

bool is_arithmetic(const Operator& op) {
  return is_one_of(op, {"Add", "Sub", "Mul", "Div"}) && op.inputs.size() == 2;
}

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

bool is_filled(const Tensor* tensor, float value) {
  if (tensor == nullptr) return false;
  const std::vector<float> values = tensor->to_floats();
  return std::count(values.begin(), values.end(), value) == std::ssize(values);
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
  explicit Judge(const Model& model) : model_(model), index_(model) {
    for (const auto& [name, tensor] : model.constants) {
      if (is_floating(tensor.type())) sources_[name] = &tensor;
    }
    for (const Port& input : model.inputs) signals_.insert(input.name);
    for (const Operator& op : model.operators) note_sources_and_signals(op);
    for (auto op = model.operators.rbegin(); op != model.operators.rend(); ++op) note_readers(*op);
    for (const Operator& op : model.operators) note_layers(op);
  }

  std::vector<ConstantUse> uses() {
    std::vector<ConstantUse> found;
    // Backwards, so that a rearranged constant's purpose is known when its source is met.
    for (size_t reader = model_.operators.size(); reader-- > 0;) {
      const Operator& op = model_.operators[reader];
      for (size_t slot = op.inputs.size(); slot-- > 0;) {
        const std::string& name = op.inputs[slot];
        if (!sources_.contains(name)) continue;
        const Purpose purpose = as_oriented_by(op, slot, judge(op, slot));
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
  using Names = std::unordered_set<std::string>;

  static bool reads_any(const Operator& op, const Names& names) {
    const std::set<std::string_view> read = names_read_by(op);
    return std::any_of(read.begin(), read.end(),
                       [&](std::string_view name) { return names.contains(std::string(name)); });
  }
  static bool writes_any(const Operator& op, const Names& names) {
    return std::any_of(op.outputs.begin(), op.outputs.end(), [&](const std::string& output) {
      return !output.empty() && names.contains(output);
    });
  }

  // The float constant that an input is, or is a rearrangement of.
  [[nodiscard]] const Tensor* source(const Operator& op, size_t slot) const {
    const auto found = slot < op.inputs.size() ? sources_.find(op.inputs[slot]) : sources_.end();
    return found == sources_.end() ? nullptr : found->second;
  }
  [[nodiscard]] bool carries_signal(const Operator& op) const { return writes_any(op, signals_); }

  [[nodiscard]] bool is_unbiased_conv(const Operator& op) const {
    if (!is_operator(&op, "Conv")) return false;
    return op.inputs.size() < 3 || op.inputs[2].empty() || is_filled(source(op, 2), 0);
  }
  [[nodiscard]] bool is_linear(const Operator& op) const {
    const bool scales = is_one_of(op, {"Mul", "Div"}) && source(op, 1) != nullptr;
    return rearranges(op) || scales || is_unbiased_conv(op) ||
           is_one_of(op, {"Concat", "If", "Neg", "Pad", "Split"});
  }
  static bool squares(const Operator& op) {
    return is_operator(&op, "Pow") ||
           (is_operator(&op, "Mul") && op.inputs.size() == 2 && op.inputs[0] == op.inputs[1]);
  }
  [[nodiscard]] bool is_filter_bank(const Operator& op) const {
    return is_unbiased_conv(op) && writes_any(op, before_magnitude_) && !reads_any(op, nonlinear_);
  }
  [[nodiscard]] bool is_layer(const Operator& op) const {
    const auto has_operand = [&](const LayerOperand& operand) {
      return is_operator(&op, operand.type) && source(op, operand.slot) != nullptr;
    };
    return carries_signal(op) &&
           std::any_of(std::begin(kLayerOperands), std::end(kLayerOperands), has_operand) &&
           !is_filter_bank(op);
  }

  [[nodiscard]] bool divides_by_a_signal(const Operator* op) const {
    return op != nullptr && is_one_of(*op, {"Div", "Reciprocal"}) && !op->inputs.empty() &&
           signals_.contains(op->inputs.back());
  }
  [[nodiscard]] bool normalises(const Operator& op) const {
    const auto is_inverse = [&](const std::string& input) {
      return divides_by_a_signal(index_.producer(input));
    };
    return divides_by_a_signal(&op) ||
           (is_operator(&op, "Mul") && std::any_of(op.inputs.begin(), op.inputs.end(), is_inverse));
  }
  // PyTorch spells a group norm as an instance norm of [0, groups, -1], with a scale of 1 and a
  // shift of 0 that are no parameters. The real ones follow as Mul and Add.
  [[nodiscard]] bool spells_a_group_norm(const Operator& op) const {
    if (!is_operator(&op, "InstanceNormalization") || !is_filled(source(op, 1), 1) ||
        !is_filled(source(op, 2), 0)) {
      return false;
    }
    const Operator* reshape = index_.producer(op.inputs[0]);
    if (!is_operator(reshape, "Reshape") || reshape->inputs.size() != 2) return false;
    const auto target = model_.constants.find(reshape->inputs[1]);
    return target != model_.constants.end() &&
           target->second.to_integers() == Shape{0, source(op, 1)->size(), -1};
  }

  void note_sources_and_signals(const Operator& op) {
    if (op.outputs.empty()) return;
    // Learned queries, repeated for each sample, are a signal from their first layer on.
    const bool projects_queries = is_one_of(op, {"Gemm", "MatMul"}) && source(op, 0) != nullptr &&
                                  source(op, 1) != nullptr && index_.varies(op.outputs[0]);
    if (!(reads_any(op, signals_) || projects_queries) || is_one_of(op, {"Shape", "Size"})) {
      for (size_t slot = op.inputs.size(); slot-- > 0;) {
        if (!passes_on(op, slot) || source(op, slot) == nullptr) continue;
        for (const std::string& output : op.outputs) {
          if (!output.empty()) sources_[output] = source(op, slot);
        }
      }
      return;
    }
    for (const std::string& output : op.outputs) {
      if (!output.empty()) signals_.insert(output);
    }
    if (!is_linear(op) ||
        (rearranges(op) ? nonlinear_.contains(op.inputs[0]) : reads_any(op, nonlinear_))) {
      nonlinear_.insert(op.outputs.begin(), op.outputs.end());
    }
  }

  void note_readers(const Operator& op) {
    const auto mark_inputs = [&](Names& names) {
      for (const std::string_view name : names_read_by(op)) names.emplace(name);
    };
    const bool sums = is_one_of(op, {"Add", "ReduceSum"}) || rearranges(op);
    if (is_operator(&op, "Sqrt") || (sums && writes_any(op, before_root_)))
      mark_inputs(before_root_);
    if ((squares(op) && writes_any(op, before_root_)) ||
        (is_linear(op) && writes_any(op, before_magnitude_))) {
      mark_inputs(before_magnitude_);
    }
    if (is_layer(op) || writes_any(op, before_layer_)) mark_inputs(before_layer_);
  }

  void note_layers(const Operator& op) {
    if (op.outputs.empty() || op.outputs[0].empty()) return;
    if (is_layer(op) || reads_any(op, after_layer_)) {
      for (const std::string& output : op.outputs) {
        if (!output.empty()) after_layer_.insert(output);
      }
    }
    const bool with_constant = source(op, 0) != nullptr || source(op, 1) != nullptr;
    const bool continues = rearranges(op) || (is_arithmetic(op) && with_constant);
    if (is_layer(op) || normalises(op) || (continues && reads_any(op, within_layer_))) {
      within_layer_.insert(op.outputs[0]);
    }
  }

  [[nodiscard]] Purpose judge(const Operator& op, size_t slot) const {
    if (!carries_signal(op)) {
      Purpose purpose = kNoWeight;
      for (const std::string& output : op.outputs) {
        const auto served = served_.find(output);
        if (served != served_.end() && purpose.kind == kFixed) purpose = served->second;
      }
      return passes_on(op, slot) ? purpose : kNoWeight;
    }
    if (is_filter_bank(op)) return {kFixed, "filter bank of a signal front end"};
    if (spells_a_group_norm(op)) return {kFixed, "placeholder in a group norm"};
    for (const LayerOperand& operand : kLayerOperands) {
      if (!is_operator(&op, operand.type) || operand.slot != slot) continue;
      // An initial state of zeros, say, that is expanded to the batch.
      const bool is_filler = source(op, slot)->shape().empty() && operand.purpose.start != kSlope;
      return is_filler ? Purpose{kFixed, "scalar"} : operand.purpose;
    }
    if (is_operator(&op, "Clip")) return {kFixed, "clip bound"};
    if (is_arithmetic(op)) return judge_arithmetic(op, *source(op, slot), op.inputs[1 - slot]);
    if (source(op, slot)->size() <= 1) return {kFixed, "scalar"};
    const bool between_layers = reads_any(op, after_layer_) && writes_any(op, before_layer_);
    return between_layers && is_operator(&op, "Concat") ? kClassToken : kNoWeight;
  }

  [[nodiscard]] Purpose judge_arithmetic(const Operator& op, const Tensor& constant,
                                         const std::string& data) const {
    const bool adds = op.type == "Add";
    if (constant.size() <= 1) {
      const bool is_bias = adds && !constant.shape().empty() && has_one_channel(data);
      return is_bias ? kBias : Purpose{kFixed, "scalar"};
    }
    if (is_mask(constant, op.type == "Mul")) return {kFixed, "mask"};
    if (!after_layer_.contains(data) && !within_layer_.contains(data)) {
      return {kFixed, "input normalisation"};
    }
    // TensorFlow spells a normalisation as x * factor + (shift - mean * factor).
    const bool shifts = adds || (op.type == "Sub" && data == op.inputs[1]);
    if (!shifts && op.type != "Mul") return {kFixed, "fixed normalisation"};

    const Shape& shape = constant.shape();
    const bool per_channel = std::count(shape.begin(), shape.end(), 1) + 1 == std::ssize(shape);
    const bool feeds_layer = writes_any(op, before_layer_);
    const Operator* step = index_.producer(data);
    if (!adds && is_operator(step, "Div") &&
        is_operator(index_.producer(step->inputs.back()), "Sqrt"))
      return kScale;
    if (per_channel && (feeds_layer || within_layer_.contains(data))) {
      return shifts ? kBias : Purpose{kWeight, "per-channel scale", kOnes};
    }
    if (!feeds_layer) return {kFixed, "anchor table"};
    return adds ? Purpose{kWeight, "position embedding", kDrawn}
                : Purpose{kFixed, "table of factors"};
  }

  // Whether the value comes from a layer with one output channel, whose bias looks like a scalar.
  [[nodiscard]] bool has_one_channel(const std::string& value) const {
    const Operator* layer = index_.producer(value);
    if (layer == nullptr || !is_one_of(*layer, {"Conv", "MatMul"})) return false;
    const Tensor* weights = source(*layer, 1);
    if (weights == nullptr || weights->shape().empty()) return false;
    const bool channels_first =
        layer->type == "Conv" || is_operator(index_.producer(layer->inputs[1]), "Transpose");
    return (channels_first ? weights->shape().front() : weights->shape().back()) == 1;
  }

  const Model& model_;
  const ModelIndex index_;
  std::unordered_map<std::string, const Tensor*> sources_;
  std::unordered_map<std::string, Purpose> served_;  // by rearranged constants
  Names signals_;           // depend on the inputs' elements, and not only on their shapes
  Names nonlinear_;         // in the model's inputs
  Names before_root_;       // summed into a square root
  Names before_magnitude_;  // reaches a root of summed squares through linear operators
  Names before_layer_;
  Names after_layer_;
  Names within_layer_;  // straight from a layer or a normalisation, but for constants' arithmetic
};

}  // namespace

std::vector<ConstantUse> constant_uses(const Model& model) { return Judge(model).uses(); }

}  // namespace hone::core
