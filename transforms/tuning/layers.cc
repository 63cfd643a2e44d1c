#include "transforms/tuning/layers.h"

#include <algorithm>
#include <set>
#include <string_view>
#include <utility>

#include "transforms/model_index.h"

namespace hone::core {
namespace {

bool is_filter_or_matrix(const Parameter& parameter) {
  return parameter.start == Purpose::Start::kDrawn ||
         parameter.start == Purpose::Start::kDrawnTransposed;
}

bool holds_any(const std::unordered_set<std::string>& set, const std::vector<std::string>& names) {
  return std::ranges::any_of(
      names, [&](const std::string& name) { return !name.empty() && set.contains(name); });
}

std::vector<bool> find_places_that_feed(const Model& model, const std::vector<Layer>& layers) {
  std::vector<bool> feeds(model.operators.size());
  std::unordered_set<std::string> feeding;
  auto layer = layers.rbegin();
  for (size_t place = feeds.size(); place-- > 0;) {
    const Operator& op = model.operators[place];
    const bool is_layer = layer != layers.rend() && layer->place == place;
    if (is_layer) ++layer;
    feeds[place] = holds_any(feeding, op.outputs);
    if (is_layer || feeds[place]) feeding.insert(op.inputs.begin(), op.inputs.end());
  }
  return feeds;
}

}  // namespace

Layers find_layers(const PromotedModel& promoted) {
  const Model& model = promoted.model;
  const std::vector<Parameter>& parameters = promoted.parameters;
  const ModelIndex index(model);
  // For each value that does not vary, the indices of the parameters that it is made of.
  std::unordered_map<std::string, std::set<size_t>> sources;
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (parameters[i].is_state()) sources[parameters[i].name] = {i};
  }

  Layers layers;
  for (size_t place = 0; place < model.operators.size(); ++place) {
    const Operator& op = model.operators[place];
    std::set<size_t> read;
    for (const std::string& input : op.inputs) {
      if (!input.empty()) read.insert(sources[input].begin(), sources[input].end());
    }
    if (std::ranges::none_of(op.inputs, [&](const auto& input) { return index.varies(input); })) {
      for (const std::string& output : op.outputs) sources[output] = read;
      continue;
    }
    for (const size_t i : read) layers.places.emplace(parameters[i].name, place);
    const auto weight =
        std::ranges::find_if(read, [&](size_t i) { return is_filter_or_matrix(parameters[i]); });
    // What is added is a position embedding.
    if (weight != read.end() && !is_operator(&op, "Add")) {
      layers.list.push_back({place, parameters[*weight].name});
    }
  }
  layers.feeds_a_layer = find_places_that_feed(model, layers.list);
  return layers;
}

std::unordered_set<std::string> downstream_of_trained(const PromotedModel& promoted) {
  std::unordered_set<std::string> values;
  for (const Parameter& parameter : promoted.parameters) {
    if (parameter.status == Parameter::Status::kTrained) values.insert(parameter.name);
  }
  for (const Operator& op : promoted.model.operators) {
    if (holds_any(values, op.inputs)) values.insert(op.outputs.begin(), op.outputs.end());
  }
  values.erase("");
  return values;
}

const Parameter* find_parameter(const PromotedModel& promoted, const std::string& name) {
  const auto found = std::ranges::find(promoted.parameters, name, &Parameter::name);
  return found == promoted.parameters.end() ? nullptr : &*found;
}

Parameter* find_parameter(PromotedModel& promoted, const std::string& name) {
  return const_cast<Parameter*>(find_parameter(std::as_const(promoted), name));
}

std::string name_beside(const std::string& weight, const std::string& suffix) {
  constexpr std::string_view kUsualEnd = ".weight";
  const size_t length = weight.size() - (weight.ends_with(kUsualEnd) ? kUsualEnd.size() : 0);
  return text(weight.substr(0, length), '.', suffix);
}

}  // namespace hone::core
