// Operators on tensors of any meaning: elementwise ones, matrix products and rearrangements.

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "formats/caffe2/rules.h"

namespace hone::core::caffe2 {
namespace {

// The inputs of an operator that does not care for their order of axes. They are NCHW if all can
// be.
struct Operands {
  std::vector<std::string> values;
  bool are_transposed;
  std::optional<int> rank;  // the largest
};

Operands operands(const Translation& net) {
  Operands result = {.are_transposed = true, .rank = net.input(0).rank};
  for (size_t i = 0; i < net.input_count(); ++i) {
    const Blob& blob = net.input(i);
    result.are_transposed &= !blob.channels_first.empty() && blob.rank == result.rank;
    result.rank = blob.rank && result.rank ? std::max(blob.rank, result.rank) : std::nullopt;
  }
  for (size_t i = 0; i < net.input_count(); ++i) {
    result.values.push_back(result.are_transposed ? net.input(i).channels_first
                                                  : net.input(i).value);
  }
  return result;
}

void translate_as(Translation& net, const std::string& type,
                  const std::vector<std::string>& more_inputs = {}, Attributes attributes = {}) {
  Operands x = operands(net);
  x.values.insert(x.values.end(), more_inputs.begin(), more_inputs.end());
  net.emit(type, x.values, std::move(attributes));
  net.finish_image(x.rank, x.are_transposed);
}

void translate_namesake(Translation& net) { translate_as(net, net.op().type); }
void translate_copy(Translation& net) { translate_as(net, "Identity"); }

void translate_leaky_relu(Translation& net) {
  translate_as(net, "LeakyRelu", {}, {{"alpha", net.argument("alpha", 0.01F)}});
}

void translate_elu(Translation& net) {
  translate_as(net, "Elu", {}, {{"alpha", net.argument("alpha", 1.0F)}});
}

void translate_clip(Translation& net) {
  using Limits = std::numeric_limits<float>;
  translate_as(net, "Clip",
               {net.scalar(net.argument("min", Limits::lowest())),
                net.scalar(net.argument("max", Limits::max()))});
}

void translate_scale(Translation& net) {
  translate_as(net, "Mul", {net.scalar(net.argument("scale", 1.0F))});
}

// Whatever `is_test` says: it is live when hone trains.
void translate_dropout(Translation& net) {
  translate_as(net, "Dropout", {net.scalar(net.argument("ratio", 0.5F))});
}

void translate_sum_relu(Translation& net) {
  const Operands x = operands(net);
  net.emit("Relu", {net.emit("Sum", x.values)});
  net.finish_image(x.rank, x.are_transposed);
}

// Where `broadcast` sets the second operand's axes against the first one's. Absent for at its end,
// as in NumPy.
std::optional<int64_t> broadcast_axis(const Translation& net) {
  if (!net.flag("broadcast")) return std::nullopt;
  const int64_t axis = net.argument<int64_t>("axis", -1);
  const auto letter = net.argument<std::string>("axis_str", "");
  if (letter.empty()) return axis == -1 ? std::nullopt : std::optional(axis);
  const size_t place = net.argument<std::string>("order", "NCHW").find(letter);
  if (axis != -1 || letter.size() != 1 || place == std::string::npos) {
    fail(ErrorKind::kBadFile, "axis_str \"", letter, "\" conflicts with its axis or its order");
  }
  return static_cast<int64_t>(place);
}

void translate_arithmetic(Translation& net) {
  const Blob& a = net.input(0);
  const Blob& b = net.input(1);
  const std::optional<int64_t> axis = broadcast_axis(net);
  const bool is_by_last_channel =
      !a.channels_first.empty() && b.rank == 1 && (!axis || a.rank == *axis + 1);
  if (is_by_last_channel) {
    emit_aligned(net, net.op().type, {a.channels_first, a.rank}, b, 1);
    net.finish_image(a.rank, /*channels_last=*/true);
  } else if (axis) {
    emit_aligned(net, net.op().type, a, b, *axis);
    net.finish(a.rank);
  } else {
    translate_namesake(net);
  }
}

// The axes before `axis` become the rows, and the rest the columns.
std::string as_matrix(Translation& net, size_t index, const std::string& axis_argument) {
  const Blob& blob = net.input(index);
  const int64_t axis = net.argument<int64_t>(axis_argument, 1);
  if (blob.rank == 2 && axis == 1) return blob.value;
  return net.emit("Flatten", {blob.value}, {{"axis", axis}});
}

int checked_axis(int64_t axis, std::optional<int> rank) {
  const int64_t resolved = axis < 0 && rank ? axis + *rank : axis;
  if (resolved < 0 || resolved >= rank.value_or(kMaxRank)) {
    fail(ErrorKind::kBadFile, "axis ", axis, " is not among its input's");
  }
  return static_cast<int>(resolved);
}

// Keeps the first `count` axes, and joins all others into one.
std::string with_rest_joined(Translation& net, const std::string& value, int count) {
  Integers target(count, 0);
  target.push_back(-1);
  return net.emit("Reshape", {value, net.integers(target)});
}

void translate_fc(Translation& net) {
  const Blob& x = net.input(0);
  const int axis = checked_axis(net.argument<int64_t>("axis", 1), x.rank);
  const std::string weights = as_matrix(net, 1, "axis_w");
  if (axis == 1) {
    net.emit("Gemm", {as_matrix(net, 0, "axis"), weights, net.input(2).value},
             {{"transB", int64_t{1}}});
  } else {
    const std::string rows = with_rest_joined(net, x.value, axis);
    const std::string product = net.emit("MatMul", {rows, net.emit("Transpose", {weights})});
    net.emit("Add", {product, net.input(2).value});
  }
  net.finish(axis + 1);
}

void translate_mat_mul(Translation& net) {
  net.emit("Gemm", {as_matrix(net, 0, "axis_a"), as_matrix(net, 1, "axis_b")},
           {{"transA", int64_t{net.flag("trans_a")}}, {"transB", int64_t{net.flag("trans_b")}}});
  net.finish(2);
}

void translate_softmax(Translation& net) {
  net.emit("Softmax", {net.input(0).value}, {{"axis", net.argument<int64_t>("axis", 1)}});
  net.finish(net.input(0).rank);
}

void translate_concat(Translation& net) {
  const std::optional<int64_t> stated = net.op().find<int64_t>("axis");
  if (stated && net.op().attributes.contains("order")) {
    fail(ErrorKind::kBadFile, "its axis conflicts with its order");
  }
  int64_t axis = stated.value_or(is_channels_last(net.op()) ? 3 : 1);
  const Operands parts = operands(net);
  if (stated && net.flag("add_axis")) {
    std::vector<std::string> stacked;
    for (size_t i = 0; i < net.input_count(); ++i) {
      stacked.push_back(net.emit("Unsqueeze", {net.input(i).value}, {{"axes", Integers{axis}}}));
    }
    net.emit("Concat", std::move(stacked), {{"axis", axis}});
    return net.finish(parts.rank ? std::optional(*parts.rank + 1) : std::nullopt);
  }
  if (parts.are_transposed && parts.rank) {
    axis = to_channels_last(*parts.rank)[checked_axis(axis, parts.rank)];
  }
  translate_as(net, "Concat", {}, {{"axis", axis}});
}

void translate_reshape(Translation& net) {
  const std::optional<Integers> stated = net.op().find<Integers>("shape");
  if (stated && net.input_count() > 1) {
    fail(ErrorKind::kBadFile, "its shape argument conflicts with its second input");
  }
  // ONNX takes only int64, and Caffe2 int32 as well.
  const Tensor* given = stated ? nullptr : net.find_constant(net.input(1));
  const std::optional<Integers> target = given != nullptr ? given->to_integers() : stated;
  net.emit("Reshape", {net.input(0).value, target ? net.integers(*target) : net.input(1).value});
  net.finish(target ? std::optional(static_cast<int>(target->size())) : std::nullopt);
  if (net.op().outputs.size() > 1) {
    net.emit("Shape", {net.input(0).value});
    net.finish(1, /*output=*/1);
  }
}

void translate_flatten(Translation& net) {
  net.emit("Flatten", {net.input(0).value}, {{"axis", net.argument<int64_t>("axis", 1)}});
  net.finish(2);
}

void translate_transpose(Translation& net) {
  const Integers order = net.argument("axes", Integers());
  net.emit("Transpose", {net.input(0).value},
           order.empty() ? Attributes() : Attributes{{"perm", order}});
  net.finish(order.empty() ? net.input(0).rank : static_cast<int>(order.size()));
}

void translate_unit_axes(Translation& net) {
  const bool adds = net.op().type == "ExpandDims";
  Integers axes = net.argument("dims", Integers());
  std::sort(axes.begin(), axes.end());
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  const int count = static_cast<int>(axes.size());
  std::optional<int> rank = net.input(0).rank;
  if (rank) *rank += adds ? count : -count;
  if (count == 0 || rank.value_or(0) < 0) {
    fail(ErrorKind::kBadFile, "its dims ", to_string(axes), " do not fit its input");
  }
  net.emit(adds ? "Unsqueeze" : "Squeeze", {net.input(0).value}, {{"axes", axes}});
  net.finish(rank);
}

}  // namespace

std::span<const Rule> tensor_rules() {
  static constexpr Rule kRules[] = {
      {"Add", translate_arithmetic},
      {"Alias", translate_copy},
      {"Clip", translate_clip},
      {"Concat", translate_concat},
      {"Copy", translate_copy},
      {"Div", translate_arithmetic},
      {"Dropout", translate_dropout},
      {"Elu", translate_elu},
      {"Exp", translate_namesake},
      {"ExpandDims", translate_unit_axes},
      {"FC", translate_fc},
      {"Flatten", translate_flatten},
      {"LeakyRelu", translate_leaky_relu},
      {"Log", translate_namesake},
      {"MatMul", translate_mat_mul},
      {"Mul", translate_arithmetic},
      {"Relu", translate_namesake},
      {"Reshape", translate_reshape},
      {"Scale", translate_scale},
      {"Sigmoid", translate_namesake},
      {"Softmax", translate_softmax},
      {"Sqrt", translate_namesake},
      {"Squeeze", translate_unit_axes},
      {"StopGradient", translate_copy},
      {"Sub", translate_arithmetic},
      {"Sum", translate_namesake},
      {"SumRelu", translate_sum_relu},
      {"Tanh", translate_namesake},
      {"Transpose", translate_transpose},
  };
  return kRules;
}

std::string emit_aligned(Translation& net, const std::string& type, const Blob& a, const Blob& b,
                         int64_t axis) {
  const Tensor* known = net.find_constant(b);
  if (known != nullptr && known->size() == 1) return net.emit(type, {a.value, b.value});
  if (!b.rank) fail(ErrorKind::kUnsupported, "the rank of its second input is not known");
  if (axis < 0 || axis > a.rank.value_or(kMaxRank) - *b.rank) {
    fail(ErrorKind::kBadFile, "its second input does not fit its first from axis ", axis, " on");
  }
  const int end = static_cast<int>(axis) + *b.rank;
  Integers added(a.rank ? *a.rank - end : 1);
  std::iota(added.begin(), added.end(), *b.rank);
  const std::string aligned =
      added.empty() ? b.value : net.emit("Unsqueeze", {b.value}, {{"axes", added}});
  if (a.rank) return net.emit(type, {a.value, aligned});
  const std::string result = net.emit(type, {with_rest_joined(net, a.value, end), aligned});
  return net.emit("Reshape", {result, net.emit("Shape", {a.value})});
}

}  // namespace hone::core::caffe2
