#include "transforms/fold_batch_norm.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "transforms/infer_ranks.h"
#include "transforms/operator_writer.h"
#include "transforms/remove_dead_operators.h"

namespace hone::core {
namespace {

constexpr int64_t kFirstOpsetWithBroadcasting = 7;

// Builds the new list of operators. A layer that takes a batch norm in is appended anew in the
// batch norm's place, where all parameters are defined, and its old self is left dead.
class Folder : OperatorWriter {
 public:
  explicit Folder(PromotedModel& promoted)
      : OperatorWriter(promoted.model),
        ranks_(infer_ranks(promoted)),
        broadcasts_(onnx_opset(promoted.model) >= kFirstOpsetWithBroadcasting) {}

  std::set<std::string> run(const Model& model) && {
    for (const Operator& op : model.operators) {
      if (!is_foldable(op) || !fold(op)) append(op);
    }
    finish();
    return std::move(folded_);
  }

 private:
  [[nodiscard]] bool is_fixed(const std::string& value) const { return !index().varies(value); }
  [[nodiscard]] bool has_fixed_parameters(const Operator& op) const {
    return op.inputs.size() >= 2 && !op.inputs[1].empty() &&
           std::all_of(op.inputs.begin() + 1, op.inputs.end(),
                       [&](const std::string& input) { return is_fixed(input); });
  }
  // 0 where it is not known.
  [[nodiscard]] int rank(const std::string& value) const { return ranks_.value_or(value, 0); }

  [[nodiscard]] bool is_foldable(const Operator& op) const {
    return is_operator(&op, "BatchNormalization") && op.inputs.size() == 5 &&
           op.outputs.size() == 1 && has_fixed_parameters(op) && rank(op.inputs[0]) >= 2 &&
           std::all_of(op.inputs.begin() + 1, op.inputs.end(),
                       [&](const std::string& input) { return rank(input) == 1; }) &&
           op.find<int64_t>("training_mode").value_or(0) == 0;
  }

  // The operator that alone produces `value` for one reader, if its channels are axis 1.
  [[nodiscard]] const Operator* layer_behind(const std::string& value) const {
    const Operator* op = index().producer(value);
    if (op == nullptr || index().reads(value) != 1 || !has_fixed_parameters(*op)) return nullptr;
    const bool is_matrix_product = is_operator(op, "Gemm") || is_operator(op, "MatMul");
    const bool fits = is_matrix_product ? rank(value) == 2 && broadcasts_ : is_operator(op, "Conv");
    return fits ? op : nullptr;
  }

  bool fold(const Operator& norm) {
    const std::string& x = norm.inputs[0];
    const Operator* layer = layer_behind(x);
    if (layer == nullptr && !broadcasts_) return false;
    output_ = norm.outputs[0];
    name_after(output_);
    const std::string epsilon = constant(
        "epsilon", Tensor::of_floats({}, std::vector{norm.find<float>("epsilon").value_or(1e-5F)}));
    const std::string spread =
        emit("spread", "Sqrt", {emit("variance", "Add", {norm.inputs[4], epsilon})});
    const std::string factor = emit("factor", "Div", {norm.inputs[1], spread});
    const std::string offset =
        emit("offset", "Sub", {norm.inputs[2], emit("mean", "Mul", {norm.inputs[3], factor})});

    if (layer != nullptr) {
      append_scaled(*layer, factor, offset, output_);
    } else if (!fold_across_bias(x, factor, offset)) {
      const std::string scaled = emit("scaled", "Mul", {x, result(along(factor, rank(x) - 1))});
      append({"Add", {scaled, result(along(offset, rank(x) - 1))}, {output_}});
    }
    return true;
  }

  // (layer + bias) * factor + offset = layer * factor + (bias * factor + offset)
  bool fold_across_bias(const std::string& x, const std::string& factor,
                        const std::string& offset) {
    const Operator* add = index().producer(x);
    if (!is_operator(add, "Add") || add->inputs.size() != 2 || index().reads(x) != 1) return false;
    const size_t bias = is_fixed(add->inputs[1]) ? 1 : 0;
    const std::string& product = add->inputs[1 - bias];
    const Operator* layer = layer_behind(product);
    if (layer == nullptr || !is_fixed(add->inputs[bias]) || rank(product) != rank(x)) return false;

    Operator sum = *add;
    sum.inputs[1 - bias] = claim("product");
    append_scaled(*layer, factor, std::nullopt, sum.inputs[1 - bias]);
    sum.inputs[bias] =
        result(affine(add->inputs[bias], along(factor, rank(x) - 1), along(offset, rank(x) - 1)));
    sum.outputs = {output_};
    append(std::move(sum));
    return true;
  }

  // Appends the layer, changed to compute `layer * factor + offset`.
  void append_scaled(Operator layer, const std::string& factor,
                     const std::optional<std::string>& offset, const std::string& output) {
    const bool channels_first =
        layer.type == "Conv" || layer.find<int64_t>("transB").value_or(0) != 0;
    const std::string factors = along(factor, channels_first ? rank(layer.outputs[0]) : 1);
    layer.inputs[1] = result(emit("weight", "Mul", {layer.inputs[1], factors}));

    std::optional<std::string> bias = offset;
    if (layer.inputs.size() > 2 && !layer.inputs[2].empty()) {
      const Tensor beta = Tensor::of_floats({}, std::vector{layer.find<float>("beta").value_or(1)});
      bias = affine(emit("own_bias", "Mul", {layer.inputs[2], constant("beta", beta)}), factor,
                    offset);
    }
    layer.attributes.erase("beta");
    layer.inputs.resize(2);
    if (bias) layer.inputs.push_back(result(*bias));
    if (bias && layer.type == "MatMul") layer.type = "Gemm";
    layer.outputs = {output};
    append(std::move(layer));
  }

  std::string affine(const std::string& value, const std::string& factor,
                     const std::optional<std::string>& offset) {
    const std::string scaled = emit("scaled_bias", "Mul", {value, factor});
    return offset ? emit("bias", "Add", {scaled, *offset}) : scaled;
  }

  // The vector as the first of `axes` axes.
  std::string along(const std::string& vector, int axes) {
    if (axes <= 1) return vector;
    Shape shape(axes, 1);
    shape[0] = -1;
    return emit("by_channel", "Reshape",
                {vector, constant("shape", Tensor::of_integers({axes}, shape))});
  }

  std::string result(const std::string& value) { return *folded_.insert(value).first; }

  const Ranks ranks_;
  const bool broadcasts_;
  std::string output_;  // of the batch norm at hand
  std::set<std::string> folded_;
};

}  // namespace

std::set<std::string> fold_batch_norm(PromotedModel& promoted) {
  std::set<std::string> folded = Folder(promoted).run(promoted.model);
  remove_dead_operators(promoted.model);
  return folded;
}

}  // namespace hone::core
