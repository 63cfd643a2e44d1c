#include "transforms/lowering/spelled_out.h"

#include <cmath>
#include <numbers>

#include "transforms/lowering/compose.h"

namespace hone::core {
namespace {

// Exporters round their constants to six or more digits.
bool is_close(float value, float wanted) {
  return std::abs(value - wanted) <= 1e-5F * std::abs(wanted);
}

float snapped_to_one(float factor) { return is_close(factor, 1) ? 1 : factor; }

// The node that computed the value's elements, through reshapes.
const Node* origin_of(const Builder& builder, ValueId& value) {
  const Node* node = builder.producer(value);
  while (node != nullptr && node->as<Reshape>() != nullptr) {
    value = node->inputs[0];
    node = builder.producer(value);
  }
  return node;
}

// factor * source + offset
struct Line {
  ValueId source;
  float factor = 1;
  float offset = 0;
};

Line line_behind(const Builder& builder, Line line) {
  while (const Node* node = origin_of(builder, line.source)) {
    const Unary* unary = node->as<Unary>();
    if (unary == nullptr || unary->function != UnaryFunction::kAffine) break;
    line = {node->inputs[0], line.factor * unary->alpha, line.factor * unary->beta + line.offset};
  }
  return line;
}

// A gate is height * g(argument), where u * g(u) is the activation.
struct Gate {
  UnaryFunction activation;
  Line argument;
  float height;
};

std::optional<Gate> gate_behind(const Builder& builder, ValueId value) {
  using enum UnaryFunction;
  const Line outer = line_behind(builder, {value});
  const Node* node = builder.producer(outer.source);
  const Unary* f = node != nullptr ? node->as<Unary>() : nullptr;
  if (f == nullptr) return std::nullopt;
  const auto argument = [&](float factor, float offset) {
    return line_behind(builder, {node->inputs[0], factor, offset});
  };
  if (f->function == kErf && is_close(outer.offset, outer.factor)) {
    return Gate{kGelu, argument(std::numbers::sqrt2_v<float>, 0), 2 * outer.factor};
  }
  if (outer.offset != 0) return std::nullopt;
  if (f->function == kSigmoid) return Gate{kSilu, argument(1, 0), outer.factor};
  if (f->function == kHardSigmoid) {
    return Gate{kHardSwish, argument(6 * f->alpha, 6 * f->beta - 3), outer.factor};
  }
  if (f->function == kClip && f->alpha == 0 && std::isnormal(f->beta)) {
    return Gate{kHardSwish, argument(6 / f->beta, -3), outer.factor * f->beta};
  }
  return std::nullopt;
}

// The adjacent axes along which `reduced` is broadcast against `whole`.
struct ReducedAxes {
  int first;
  int end;
  int64_t lines_ahead;
  int64_t extent;
};

std::optional<ReducedAxes> reduced_axes(const Shape& whole, const Shape& reduced) {
  if (whole.size() != reduced.size()) return std::nullopt;
  int first = 0;
  int end = static_cast<int>(whole.size());
  while (first < end && whole[first] == reduced[first]) ++first;
  while (first < end && whole[end - 1] == reduced[end - 1]) --end;
  if (first == end || extent_between(reduced, first, end) != 1) return std::nullopt;
  return ReducedAxes{first, end, extent_between(whole, 0, first),
                     extent_between(whole, first, end)};
}

// Each step returns the value that its argument was computed from, or kNoValue.
class LayerNormMatcher {
 public:
  LayerNormMatcher(const Builder& builder, ReducedAxes axes) : builder_(builder), axes_(axes) {}

  [[nodiscard]] ValueId root_of(ValueId value) const {
    const Node* node = find<Unary>(value);
    return node != nullptr && node->as<Unary>()->function == UnaryFunction::kSqrt ? node->inputs[0]
                                                                                  : kNoValue;
  }

  [[nodiscard]] ValueId mean_of(ValueId value) const {
    const Node* node = find<Sum>(value);
    const bool fits = node != nullptr && spans(node->inputs[0], node->outputs[0]) &&
                      is_close(node->as<Sum>()->factor * static_cast<float>(axes_.extent), 1);
    return fits ? elements(node->inputs[0]) : kNoValue;
  }

  [[nodiscard]] ValueId square_of(ValueId value) const {
    const Node* node = find_binary(value, BinaryFunction::kMultiply);
    return node != nullptr && node->inputs[0] == node->inputs[1] ? node->inputs[0] : kNoValue;
  }

  [[nodiscard]] ValueId centred_from(ValueId value) const {
    const Node* node = find_binary(value, BinaryFunction::kSubtract);
    if (node == nullptr || !spans(node->inputs[0], node->inputs[1])) return kNoValue;
    const ValueId x = elements(node->inputs[0]);
    return mean_of(node->inputs[1]) == x ? x : kNoValue;
  }

 private:
  [[nodiscard]] ValueId elements(ValueId value) const {
    origin_of(builder_, value);
    return value;
  }

  template <typename P>
  [[nodiscard]] const Node* find(ValueId value) const {
    const Node* node = origin_of(builder_, value);
    return node != nullptr && node->as<P>() != nullptr ? node : nullptr;
  }

  [[nodiscard]] const Node* find_binary(ValueId value, BinaryFunction function) const {
    const Node* node = find<Binary>(value);
    return node != nullptr && node->as<Binary>()->function == function ? node : nullptr;
  }

  [[nodiscard]] bool spans(ValueId whole, ValueId reduced) const {
    const auto axes = reduced_axes(builder_.graph().shape(whole), builder_.graph().shape(reduced));
    return axes && axes->lines_ahead == axes_.lines_ahead && axes->extent == axes_.extent;
  }

  const Builder& builder_;
  ReducedAxes axes_;
};

}  // namespace

std::optional<Operand> as_self_gated(Builder& builder, const Operand& x, const Operand& gate) {
  if (x.shape != gate.shape) return std::nullopt;
  ValueId signal = x.stored;
  ValueId gating = gate.stored;
  if (const std::optional<Order> order = builder.shared_order({x, gate})) {
    signal = builder.transpose(x, inverse(*order)).stored;
    gating = builder.transpose(gate, inverse(*order)).stored;
  }
  const Line line = line_behind(builder, {signal});
  const std::optional<Gate> found = gate_behind(builder, gating);
  if (!found || found->argument.source != line.source) return std::nullopt;
  // The gate's argument has to be a multiple of x.
  const float ratio = found->argument.factor / line.factor;
  if (!std::isnormal(ratio) || !is_close(found->argument.offset, ratio * line.offset))
    return std::nullopt;
  const float exact_ratio =
      is_close(ratio * line.factor, 1) ? 1 / line.factor : snapped_to_one(ratio);
  const Operand y = builder.unary({found->activation}, builder.affine(x, exact_ratio));
  return builder.affine(y, snapped_to_one(found->height / exact_ratio));
}

std::optional<Operand> as_layer_norm(Builder& builder, const Operand& centred,
                                     const Operand& spread) {
  if (centred.rank() != spread.rank()) return std::nullopt;
  if (const std::optional<Order> order = builder.shared_order({centred, spread})) {
    const Order back = inverse(*order);
    const auto y =
        as_layer_norm(builder, builder.transpose(centred, back), builder.transpose(spread, back));
    return y ? std::optional(builder.transpose(*y, *order)) : std::nullopt;
  }
  const std::optional<ReducedAxes> axes = reduced_axes(centred.shape, spread.shape);
  if (!axes) return std::nullopt;
  const LayerNormMatcher match(builder, *axes);
  const Line variance = line_behind(builder, {match.root_of(spread.stored)});
  Operand x = centred;
  x.stored = match.centred_from(centred.stored);
  if (x.stored == kNoValue || variance.factor != 1 ||
      match.centred_from(match.square_of(match.mean_of(variance.source))) != x.stored) {
    return std::nullopt;
  }
  return normalized(builder, x, axes->first, axes->end, variance.offset);
}

}  // namespace hone::core
