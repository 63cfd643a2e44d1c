#include "transforms/split_fused_operators.h"

#include <string>
#include <utility>
#include <vector>

#include "transforms/model_index.h"

namespace hone::core {
namespace {

constexpr int64_t kFirstOpsetWithClipInputs = 11;

// FusedConv lists the activation's parameters, and FusedGemm names them.
Operator activation_of(const Operator& fused, Model& model, ModelIndex& index) {
  Operator activation = {
      fused.find<std::string>("activation").value_or("Identity"), {""}, fused.outputs};
  for (const std::string name : {"alpha", "beta", "gamma"}) {
    if (const auto value = fused.find<float>("activation_" + name))
      activation.attributes[name] = *value;
  }
  const auto listed =
      fused.find<std::vector<float>>("activation_params").value_or(std::vector<float>{});
  const bool clips = activation.type == "Clip";
  for (size_t i = 0; i < listed.size() && i < 2; ++i) {
    const std::string name = clips ? (i == 0 ? "min" : "max") : (i == 0 ? "alpha" : "beta");
    if (clips && onnx_opset(model) >= kFirstOpsetWithClipInputs) {
      activation.inputs.push_back(index.claim_name(text(fused.outputs[0], '/', name)));
      model.constants[activation.inputs.back()] = Tensor::of_floats({}, {&listed[i], 1});
    } else {
      activation.attributes[name] = listed[i];
    }
  }
  return activation;
}

}  // namespace

void split_fused_operators(Model& model) {
  ModelIndex index(model);
  for (Operator& op : std::exchange(model.operators, {})) {
    if (op.domain != "com.microsoft" || (op.type != "FusedConv" && op.type != "FusedGemm")) {
      model.operators.push_back(std::move(op));
      continue;
    }
    Operator activation = activation_of(op, model, index);
    const auto append = [&](Operator step) {
      activation.inputs[0] = index.claim_name(text(activation.outputs[0], '/', step.type));
      step.outputs = {activation.inputs[0]};
      model.operators.push_back(std::move(step));
    };
    // A fourth input is added before the activation.
    const std::string addend = op.inputs.size() > 3 ? op.inputs[3] : "";
    if (op.inputs.size() > 3) op.inputs.resize(3);
    op.type = op.type == "FusedConv" ? "Conv" : "Gemm";
    op.domain.clear();
    std::erase_if(op.attributes,
                  [](const auto& entry) { return entry.first.starts_with("activation"); });
    append(std::move(op));
    if (!addend.empty()) append({"Add", {activation.inputs[0], addend}, {}});
    model.operators.push_back(std::move(activation));
  }
}

}  // namespace hone::core
