#include "transforms/tuning/select_parameters.h"

#include <algorithm>
#include <functional>
#include <set>
#include <vector>

#include "graph/name_list.h"
#include "transforms/model_index.h"
#include "transforms/tuning/layers.h"

namespace hone::core {
namespace {

// One way to name some weights.
struct Choice {
  std::string description;
  std::function<bool(const Parameter&)> covers;
};

Choice by_glob(const std::string& glob) {
  return {text("the pattern \"", glob, '"'),
          [glob](const Parameter& parameter) { return parameter.matches(glob); }};
}

// The weights that are applied at a place for which `is_wanted` holds.
Choice by_place(std::string description, const Layers& layers,
                const std::function<bool(const Parameter&, size_t)>& is_wanted) {
  return {std::move(description), [&layers, is_wanted](const Parameter& parameter) {
            const auto found = layers.places.find(parameter.name);
            return found != layers.places.end() && is_wanted(parameter, found->second);
          }};
}

// Where a scale is applied, and where a shift may follow it as an operator of its own.
std::set<size_t> places_of_norms(const PromotedModel& promoted, const Layers& layers) {
  const std::vector<Operator>& operators = promoted.model.operators;
  std::set<size_t> places;
  std::set<std::string> scaled;
  for (const Parameter& parameter : promoted.parameters) {
    const auto found = layers.places.find(parameter.name);
    if (parameter.start != Purpose::Start::kOnes || found == layers.places.end()) continue;
    places.insert(found->second);
    const Operator& op = operators[found->second];
    if (is_operator(&op, "Mul")) scaled.insert(op.outputs.front());
  }
  const auto is_scaled = [&](const std::string& input) { return scaled.contains(input); };
  for (size_t place = 0; place < operators.size(); ++place) {
    const Operator& op = operators[place];
    if (is_operator(&op, "Add") && std::ranges::any_of(op.inputs, is_scaled)) places.insert(place);
  }
  return places;
}

size_t first_place_of_last(const Layers& layers, int64_t count) {
  if (count < 0 || count > std::ssize(layers.list)) {
    fail(ErrorKind::kInvalidArgument, "the last ", count,
         " layers are to train, and the model has ", layers.list.size());
  }
  return layers.list[layers.list.size() - count].place;
}

std::vector<Choice> choices_to_train(const PromotedModel& promoted, const Layers& layers,
                                     const ParameterSelection& selection) {
  std::vector<Choice> choices;
  std::ranges::transform(selection.train, std::back_inserter(choices), by_glob);
  const auto add = [&](const char* preset, const auto& is_wanted) {
    choices.push_back(by_place(text("the preset for ", preset), layers, is_wanted));
  };
  if (selection.head) {
    add("the head", [&layers](const Parameter&, size_t at) { return !layers.feeds_a_layer[at]; });
  }
  if (selection.last_layers != 0) {
    const size_t first = first_place_of_last(layers, selection.last_layers);
    add("the last layers", [first](const Parameter&, size_t at) { return at >= first; });
  }
  if (selection.biases) {
    add("biases", [&promoted](const Parameter& parameter, size_t at) {
      const Operator* op = &promoted.model.operators[at];
      const bool is_class_token = is_operator(op, "Concat") || is_operator(op, "Expand");
      return parameter.start == Purpose::Start::kZeros && !is_class_token;
    });
  }
  if (selection.norms) {
    add("normalisation", [places = places_of_norms(promoted, layers)](const Parameter&, size_t at) {
      return places.contains(at);
    });
  }
  return choices;
}

// There is at least one.
std::vector<Parameter*> weights_of(std::vector<Parameter>& parameters, const Choice& choice) {
  std::vector<Parameter*> matches;
  for (Parameter& parameter : parameters) {
    if (parameter.is_weight() && choice.covers(parameter)) matches.push_back(&parameter);
  }
  if (!matches.empty()) return matches;
  NameList names;
  for (const Parameter& parameter : parameters) {
    if (parameter.is_weight()) names.add(parameter.name);
  }
  fail(ErrorKind::kInvalidArgument, choice.description, " matches no weight. ",
       names.empty() ? "The model has none" : "The weights are: ", names.str());
}

}  // namespace

void lift_constants(Promotion& promotion, std::span<const std::string> names,
                    Parameter::Status status) {
  const std::set<std::string> wanted(names.begin(), names.end());
  for (Parameter& parameter : promotion.promoted.parameters) {
    if (parameter.is_weight() || !wanted.contains(parameter.name)) continue;
    promotion.weights.insert(promotion.promoted.model.constants.extract(parameter.name));
    parameter.status = status;
    parameter.reason += parameter.trains() ? ", trained by name" : ", set by a checkpoint";
  }
}

void select_parameters(PromotedModel& promoted, const ParameterSelection& selection) {
  std::vector<Parameter>& parameters = promoted.parameters;
  const bool has_preset =
      selection.head || selection.last_layers != 0 || selection.biases || selection.norms;
  const Layers layers = has_preset ? find_layers(promoted) : Layers();
  const std::vector<Choice> choices = choices_to_train(promoted, layers, selection);
  std::set<const Parameter*> chosen;
  for (const Choice& choice : choices) {
    for (const Parameter* weight : weights_of(parameters, choice)) chosen.insert(weight);
  }
  for (const std::string& glob : selection.freeze) {
    for (Parameter* weight : weights_of(parameters, by_glob(glob))) {
      weight->freeze(text("frozen by \"", glob, '"'));
    }
  }
  using Origin = Parameter::Origin;
  if (choices.empty() &&
      std::ranges::count(parameters, Origin::kAdapter, &Parameter::origin) == 0) {
    return;
  }
  for (Parameter& parameter : parameters) {
    if (parameter.origin == Origin::kModel && !chosen.contains(&parameter)) {
      parameter.freeze("not chosen to train");
    }
  }
}

}  // namespace hone::core
