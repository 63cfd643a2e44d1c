#include "transforms/tuning/layers.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "transforms/model_index.h"

namespace hone::core {
namespace {

bool is_filter_or_matrix(const Parameter& parameter) {
  return parameter.start == Purpose::Start::kDrawn ||
         parameter.start == Purpose::Start::kDrawnTransposed;
}

bool holds_any(const NameSet& set, const std::vector<std::string>& names) {
  return std::ranges::any_of(
      names, [&](const std::string& name) { return !name.empty() && set.contains(name); });
}

std::vector<bool> find_places_that_feed(const Model& model, const std::vector<Layer>& layers) {
  std::vector<bool> feeds(model.operators.size());
  NameSet feeding;
  auto layer = layers.rbegin();
  for (size_t place = feeds.size(); place-- > 0;) {
    const Operator& op = model.operators[place];
    const bool is_layer = layer != layers.rend() && layer->place == place;
    if (is_layer) ++layer;
    feeds[place] = holds_any(feeding, op.outputs);
    if (is_layer || feeds[place]) feeding.insert(op.inputs);
  }
  return feeds;
}

bool applies_to_inputs(const Operator& op, const ModelIndex& index) {
  return std::ranges::any_of(op.inputs, [&](const auto& input) { return index.varies(input); });
}

std::vector<Layer> list_layers(const PromotedModel& promoted, const ModelIndex& index) {
  const std::vector<Parameter>& parameters = promoted.parameters;
  // For a value that does not vary, the first of the filters and matrices that it is made of.
  NameMap<size_t> sources;
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (parameters[i].is_state() && is_filter_or_matrix(parameters[i]))
      sources[parameters[i].name] = i;
  }

  std::vector<Layer> layers;
  for (size_t place = 0; place < promoted.model.operators.size(); ++place) {
    const Operator& op = promoted.model.operators[place];
    size_t weight = parameters.size();
    for (const std::string& input : op.inputs)
      weight = std::min(weight, sources.value_or(input, weight));
    if (weight == parameters.size()) continue;
    if (!applies_to_inputs(op, index)) {
      for (const std::string& output : op.outputs) {
        if (!output.empty()) sources[output] = weight;
      }
    } else if (!is_operator(&op, "Add")) {  // what is added is a position embedding
      layers.push_back({place, parameters[weight].name});
    }
  }
  return layers;
}

std::unordered_map<std::string, size_t> find_first_applications(const Model& model,
                                                                const ModelIndex& index) {
  std::unordered_map<std::string, size_t> places;
  for (size_t place = model.operators.size(); place-- > 0;) {
    const Operator& op = model.operators[place];
    size_t first = applies_to_inputs(op, index) ? place : model.operators.size();
    for (const std::string& output : op.outputs) {
      if (const auto found = places.find(output); found != places.end())
        first = std::min(first, found->second);
    }
    for (const std::string& input : op.inputs) {
      if (first == model.operators.size() || input.empty() || index.varies(input)) continue;
      size_t& known = places.try_emplace(input, first).first->second;
      known = std::min(known, first);
    }
  }
  return places;
}

}  // namespace

Layers find_layers(const PromotedModel& promoted) {
  const ModelIndex index(promoted.model);
  Layers layers = {list_layers(promoted, index), find_first_applications(promoted.model, index)};
  layers.feeds_a_layer = find_places_that_feed(promoted.model, layers.list);
  return layers;
}

NameSet downstream_of_trained(const PromotedModel& promoted) {
  NameSet values;
  for (const Parameter& parameter : promoted.parameters) {
    if (parameter.status == Parameter::Status::kTrained) values.insert(parameter.name);
  }
  for (const Operator& op : promoted.model.operators) {
    if (!holds_any(values, op.inputs)) continue;
    for (const std::string& output : op.outputs) {
      if (!output.empty()) values.add(output);
    }
  }
  return values;
}

std::unordered_map<std::string, size_t> index_parameters(const PromotedModel& promoted) {
  std::unordered_map<std::string, size_t> places;
  for (size_t i = 0; i < promoted.parameters.size(); ++i)
    places.emplace(promoted.parameters[i].name, i);
  return places;
}

std::string name_beside(const std::string& weight, const std::string& suffix) {
  constexpr std::string_view kUsualEnd = ".weight";
  const size_t length = weight.size() - (weight.ends_with(kUsualEnd) ? kUsualEnd.size() : 0);
  return text(weight.substr(0, length), '.', suffix);
}

}  // namespace hone::core
