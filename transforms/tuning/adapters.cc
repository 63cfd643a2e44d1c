#include "transforms/tuning/adapters.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "transforms/edits/probe_shapes.h"
#include "transforms/operator_writer.h"
#include "transforms/remove_dead_operators.h"
#include "transforms/tuning/layers.h"

namespace hone::core {
namespace {

// The marks on the operator that gives a sum: the names of W, A and B, and the factor on B A.
constexpr char kAdapterPartsAttribute[] = "hone.adapter_parts";
constexpr char kAdapterScaleAttribute[] = "hone.adapter_scale";

constexpr int64_t kMostAdapterRank = 4096;

struct AdaptableLayer {
  Layer layer;
  Shape shape;  // of the weight, as the operator reads it
};

std::vector<AdaptableLayer> find_adaptable_layers(const PromotedModel& promoted,
                                                  const Evaluator& evaluate) {
  const ModelIndex index(promoted.model);
  std::vector<Layer> layers = find_layers(promoted).list;
  std::erase_if(layers, [&](const Layer& layer) {
    const Operator* op = &promoted.model.operators[layer.place];
    const bool fits = is_operator(op, "Gemm") || is_operator(op, "MatMul") ||
                      (is_operator(op, "Conv") && op->find<int64_t>("group").value_or(1) == 1);
    return !fits || op->inputs.size() < 2 || index.varies(op->inputs[1]);
  });
  std::vector<std::string> operands;
  operands.reserve(layers.size());
  for (const Layer& layer : layers)
    operands.push_back(promoted.model.operators[layer.place].inputs[1]);
  PromotedModel weights_alone = promoted;
  weights_alone.model.inputs.clear();
  const std::vector<Shape> shapes = probe_shapes(std::move(weights_alone), operands, {}, evaluate);

  std::vector<AdaptableLayer> found;
  for (size_t i = 0; i < layers.size(); ++i) {
    const Shape& shape = shapes[i];
    const bool is_conv = promoted.model.operators[layers[i].place].type == "Conv";
    if (is_conv ? shape.size() > 2 && element_count(std::span(shape).subspan(2)) == 1
                : shape.size() == 2) {
      found.push_back({layers[i], shape});
    }
  }
  return found;
}

void check_adapter(const Adapter& adapter) {
  if (adapter.rank < 1 || adapter.rank > kMostAdapterRank) {
    fail(ErrorKind::kInvalidArgument, "LoRA's rank is ", adapter.rank, ", and has to be from 1 to ",
         kMostAdapterRank);
  }
  if (!std::isfinite(adapter.alpha) || adapter.alpha <= 0) {
    fail(ErrorKind::kInvalidArgument, "LoRA's alpha is ", adapter.alpha,
         ", and has to be finite and more than 0");
  }
}

class AdapterWriter : public OperatorWriter {
 public:
  using OperatorWriter::OperatorWriter;

  // Appends the operators of the sum, and has `layer` read it. Returns A and B.
  std::vector<Parameter> append_sum(Operator& layer, const AdaptableLayer& site,
                                    const Adapter& adapter) {
    const bool is_conv = layer.type == "Conv";
    const bool outputs_first = is_conv || layer.find<int64_t>("transB").value_or(0) != 0;
    name_after(site.layer.weight);
    const auto factor = [&](const char* name, int64_t rows, int64_t columns, Purpose::Start start) {
      Shape shape = {rows, columns};
      shape.resize(site.shape.size(), 1);
      return Parameter{claim_name(name_beside(site.layer.weight, name)),
                       shape,
                       Parameter::Status::kTrained,
                       "LoRA factor",
                       start,
                       Parameter::Origin::kAdapter};
    };
    const Parameter a = factor("lora_A.weight", adapter.rank, site.shape[outputs_first ? 1 : 0],
                               Purpose::Start::kDrawn);
    const Parameter b = factor("lora_B.weight", site.shape[outputs_first ? 0 : 1], adapter.rank,
                               Purpose::Start::kZeros);

    const std::string weight = layer.inputs[1];
    const float scale = adapter.alpha / static_cast<float>(adapter.rank);
    const auto matrix = [&](const std::string& x) {
      return is_conv ? emit(kRole, "Flatten", {x}) : x;
    };
    const int64_t transposes = outputs_first ? 0 : 1;
    layer.inputs[1] = emit(kRole, "Gemm",
                           {matrix(outputs_first ? b.name : a.name),
                            matrix(outputs_first ? a.name : b.name), matrix(weight)},
                           {{"alpha", scale}, {"transA", transposes}, {"transB", transposes}});
    if (is_conv) {
      const Tensor shape = Tensor::of_integers({std::ssize(site.shape)}, site.shape);
      layer.inputs[1] = emit(kRole, "Reshape", {layer.inputs[1], constant(kRole, shape)});
    }
    last().attributes[kAdapterPartsAttribute] = std::vector{weight, a.name, b.name};
    last().attributes[kAdapterScaleAttribute] = scale;
    return {a, b};
  }

  // Appends `layer`, or its two paths if it reads a sum.
  void append_split(Operator layer) {
    const Operator* sum = layer.inputs.size() > 1 ? index().producer(layer.inputs[1]) : nullptr;
    if (sum == nullptr || !sum->attributes.contains(kAdapterPartsAttribute)) {
      append(std::move(layer));
      return;
    }
    const auto& parts =
        std::get<std::vector<std::string>>(sum->attributes.at(kAdapterPartsAttribute));
    const float scale = std::get<float>(sum->attributes.at(kAdapterScaleAttribute)) *
                        layer.find<float>("alpha").value_or(1);
    const std::string output = layer.outputs[0];
    name_after(output);
    const bool is_conv = layer.type == "Conv";
    const auto apply = [&](const std::string& x, const std::string& factor, Attributes geometry) {
      return is_conv ? emit(kRole, "Conv", {x, factor}, std::move(geometry))
                     : emit(kRole, "MatMul", {x, emit(kRole, "Transpose", {factor})});
    };
    std::string x = layer.inputs[0];
    if (layer.find<int64_t>("transA").value_or(0) != 0) x = emit(kRole, "Transpose", {x});
    x = apply(x, parts[1], layer.attributes);
    x = apply(emit(kRole, "Mul", {x, constant(kRole, Tensor::of_floats({}, std::vector{scale}))}),
              parts[2], {});

    layer.inputs[1] = parts[0];
    layer.outputs[0] = claim(kRole);
    append(layer);
    append({"Add", {layer.outputs[0], x}, {output}});
  }

 private:
  static constexpr std::string_view kRole = "lora";
};

}  // namespace

std::vector<std::string> adaptable_weights(const PromotedModel& promoted,
                                           const Evaluator& evaluate) {
  const auto parameters = index_parameters(promoted);
  std::vector<std::string> weights;
  for (const auto& [layer, shape] : find_adaptable_layers(promoted, evaluate)) {
    if (promoted.parameters[parameters.at(layer.weight)].origin == Parameter::Origin::kModel) {
      weights.push_back(layer.weight);
    }
  }
  return weights;
}

void add_adapters(PromotedModel& promoted, const std::map<std::string, Adapter>& adapters,
                  const Evaluator& evaluate) {
  if (adapters.empty()) return;
  for (const auto& [weight, adapter] : adapters) check_adapter(adapter);
  const std::vector<AdaptableLayer> sites = find_adaptable_layers(promoted, evaluate);
  const auto parameters = index_parameters(promoted);
  auto site = sites.begin();
  AdapterWriter writer(promoted.model);
  for (size_t place = 0; place < promoted.model.operators.size(); ++place) {
    Operator op = promoted.model.operators[place];
    if (site != sites.end() && site->layer.place == place) {
      if (const auto found = adapters.find(site->layer.weight); found != adapters.end()) {
        std::ranges::move(writer.append_sum(op, *site, found->second),
                          std::back_inserter(promoted.parameters));
        promoted.parameters[parameters.at(found->first)].freeze("adapted by LoRA");
      }
      ++site;
    }
    writer.append(std::move(op));
  }
  writer.finish();
}

std::set<std::string> adapted_weights(const Model& model) {
  std::set<std::string> sums;
  for (const Operator& op : model.operators) {
    if (op.attributes.contains(kAdapterPartsAttribute)) sums.insert(op.outputs[0]);
  }
  return sums;
}

void run_adapters_beside(Model& model) {
  if (adapted_weights(model).empty()) return;
  AdapterWriter writer(model);
  for (const Operator& op : model.operators) writer.append_split(op);
  writer.finish();
  remove_dead_operators(model);
}

}  // namespace hone::core
