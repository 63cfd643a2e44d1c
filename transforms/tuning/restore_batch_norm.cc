#include "transforms/tuning/restore_batch_norm.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "transforms/model_index.h"
#include "transforms/tuning/layers.h"

namespace hone::core {
namespace {

constexpr float kRestoredEpsilon = 1e-5F;  // ONNX's default, so the layers need no attribute
constexpr int kLeastFoldedLayers = 3;

// Such as those inside a squeeze-and-excite block, which never had a batch norm.
std::set<std::string> find_pooled_values(const Model& model, const ModelIndex& index) {
  std::set<std::string> pooled;
  for (const Operator& op : model.operators) {
    const bool pools = op.type.starts_with("Global") || op.type.starts_with("Reduce");
    if (pools || std::ranges::all_of(op.inputs, [&](const std::string& input) {
          return !index.varies(input) || pooled.contains(input);
        })) {
      pooled.insert(op.outputs.begin(), op.outputs.end());
    }
  }
  return pooled;
}

// What a normalisation reads, also across a bias spelled as Add.
std::set<std::string> find_normalised_values(const Model& model, const ModelIndex& index) {
  std::set<std::string> normalised;
  for (const Operator& op : model.operators) {
    if (!op.type.ends_with("Normalization") || op.inputs.empty()) continue;
    normalised.insert(op.inputs[0]);
    if (const Operator* add = index.producer(op.inputs[0]); is_operator(add, "Add")) {
      normalised.insert(add->inputs.begin(), add->inputs.end());
    }
  }
  return normalised;
}

}  // namespace

std::vector<BareConvolution> find_bare_convolutions(const PromotedModel& promoted) {
  const Model& model = promoted.model;
  const ModelIndex index(model);
  const Layers layers = find_layers(promoted);
  const std::set<std::string> pooled = find_pooled_values(model, index);
  const std::set<std::string> normalised = find_normalised_values(model, index);
  const auto parameters = index_parameters(promoted);

  std::vector<BareConvolution> found;
  for (const auto& [place, weight] : layers.list) {
    const Operator& op = model.operators[place];
    if (!is_operator(&op, "Conv") || op.outputs.empty()) continue;
    const std::string& output = op.outputs[0];
    const size_t rank = promoted.parameters[parameters.at(weight)].shape.size();
    if (layers.feeds_a_layer[place] && index.reads(weight) == 1 && (rank == 3 || rank == 4) &&
        !pooled.contains(output) && !normalised.contains(output)) {
      found.push_back({weight, output});
    }
  }
  return found;
}

bool looks_folded(const PromotedModel& promoted) {
  if (std::ranges::count(promoted.parameters, Purpose::Start::kOnes, &Parameter::start) > 0) {
    return false;
  }
  const auto convolutions = std::ssize(find_bare_convolutions(promoted));
  const auto biases =
      std::ranges::count(promoted.parameters, Purpose::Start::kZeros, &Parameter::start);
  return convolutions >= kLeastFoldedLayers && biases >= convolutions;
}

RestoredNames::RestoredNames(const std::string& weight)
    : scale(name_beside(weight, "norm.weight")),
      shift(name_beside(weight, "norm.bias")),
      mean(name_beside(weight, "norm.running_mean")),
      variance(name_beside(weight, "norm.running_var")) {}

void insert_batch_norm(PromotedModel& promoted, const std::set<std::string>& weights) {
  if (weights.empty()) return;
  using enum Parameter::Status;
  using enum Purpose::Start;
  std::map<std::string, std::string> weights_by_output;
  for (const auto& [weight, output] : find_bare_convolutions(promoted)) {
    if (weights.contains(weight)) weights_by_output[output] = weight;
  }
  ModelIndex index(promoted.model);
  const auto parameters = index_parameters(promoted);
  std::vector<Operator> operators;
  for (const Operator& op : promoted.model.operators) {
    operators.push_back(op);
    if (op.outputs.empty() || !weights_by_output.contains(op.outputs[0])) continue;
    const std::string& weight = weights_by_output.at(op.outputs[0]);
    const RestoredNames names(weight);
    const Shape shape = {promoted.parameters[parameters.at(weight)].shape[0]};
    Operator norm = {"BatchNormalization", {index.claim_name(op.outputs[0] + "/raw")}, op.outputs};
    for (const Parameter& parameter :
         {Parameter{names.scale, shape, kTrained, "restored normalisation scale", kOnes},
          Parameter{names.shift, shape, kTrained, "restored normalisation shift", kZeros},
          Parameter{names.mean, shape, kStatistic, "running mean", kZeros},
          Parameter{names.variance, shape, kStatistic, "running variance", kOnes}}) {
      if (index.claim_name(parameter.name) != parameter.name) {
        fail(ErrorKind::kUnsupported, "the model already has a \"", parameter.name, '"');
      }
      norm.inputs.push_back(parameter.name);
      promoted.parameters.push_back(parameter);
    }
    if (op.inputs.size() > 2 && parameters.contains(op.inputs[2])) {
      promoted.parameters[parameters.at(op.inputs[2])].freeze("ahead of a restored batch norm");
    }
    operators.back().outputs = {norm.inputs[0]};
    operators.push_back(std::move(norm));
  }
  promoted.model.operators = std::move(operators);
}

void add_neutral_scale_and_shift(Weights& statistics, const std::string& weight) {
  const RestoredNames names(weight);
  const Tensor& variance = statistics.at(names.variance);
  std::vector<float> scale = variance.to_floats();
  for (float& value : scale) value = std::sqrt(value + kRestoredEpsilon);
  statistics[names.scale] = Tensor::of_floats(variance.shape(), scale);
  statistics[names.shift] = statistics.at(names.mean);
}

}  // namespace hone::core
