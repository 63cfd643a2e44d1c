#include "transforms/tuning/frozen_prefix.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "transforms/edits/cut_at.h"
#include "transforms/edits/probe_shapes.h"
#include "transforms/model_index.h"
#include "transforms/remove_dead_operators.h"
#include "transforms/tuning/layers.h"

namespace hone::core {
namespace {

// The values that follow from the inputs' elements, and from nothing that changes from step to
// step. Arithmetic on shapes is not among them: each side does its own.
std::set<std::string> find_frozen_signals(const PromotedModel& promoted) {
  NameSet changing = downstream_of_trained(promoted);
  std::set<std::string> frozen;
  for (const Port& input : promoted.model.inputs) frozen.insert(input.name);
  for (const Operator& op : promoted.model.operators) {
    const auto reads = [&](const auto& names) {
      return std::ranges::any_of(op.inputs, [&](const std::string& name) {
        return !name.empty() && names.contains(name);
      });
    };
    if (is_operator(&op, "Dropout") || reads(changing)) {
      changing.insert(op.outputs);
    } else if (reads(frozen) && !is_operator(&op, "Shape") && !is_operator(&op, "Size")) {
      frozen.insert(op.outputs.begin(), op.outputs.end());
    }
  }
  frozen.erase("");
  return frozen;
}

struct Halves {
  PromotedModel prefix;  // whose outputs are the features
  PromotedModel rest;    // which reads them, and has no inputs yet
};

Halves halve(const PromotedModel& promoted) {
  const std::set<std::string> frozen = find_frozen_signals(promoted);
  const auto is_frozen = [&](const std::string& name) { return frozen.contains(name); };
  Halves halves = {promoted, promoted};
  Model& rest = halves.rest.model;
  rest.inputs.clear();
  std::erase_if(rest.operators,
                [&](const Operator& op) { return std::ranges::any_of(op.outputs, is_frozen); });
  remove_dead_operators(rest);

  const ModelIndex index(rest);
  std::vector<std::string> features;
  std::ranges::copy_if(frozen, std::back_inserter(features),
                       [&](const std::string& name) { return index.reads(name) > 0; });
  Model& prefix = halves.prefix.model;
  prefix.outputs.clear();
  add_outputs(prefix, features);
  remove_dead_operators(prefix);
  if (find_layers(halves.prefix).list.empty()) prefix.outputs.clear();
  return halves;
}

Port as_feature(const Port& output) { return {text(kFeaturePrefix, output.name), output.type}; }

}  // namespace

std::vector<Port> feature_ports(const PromotedModel& promoted) {
  std::vector<Port> ports = halve(promoted).prefix.model.outputs;
  std::ranges::transform(ports, ports.begin(), as_feature);
  return ports;
}

PromotedModel frozen_prefix(const PromotedModel& promoted, std::span<const Shape> input_shapes,
                            const Evaluator& evaluate) {
  PromotedModel prefix = halve(promoted).prefix;
  const std::vector<std::string> features = output_names(prefix.model);
  if (features.empty()) {
    fail(ErrorKind::kUnsupported, "there are no features: no frozen layer comes before all that ",
         "trains or drops out");
  }
  // Another axis may have the batch's extent by chance, but does not double with it.
  std::vector<Shape> doubled(input_shapes.begin(), input_shapes.end());
  for (Shape& shape : doubled) {
    if (!shape.empty()) shape[0] *= 2;
  }
  const std::vector<Shape> once = probe_shapes(prefix, features, input_shapes, evaluate);
  std::vector<Shape> twice = probe_shapes(prefix, features, doubled, evaluate);
  for (size_t i = 0; i < features.size(); ++i) {
    const bool leads = !twice[i].empty() && !doubled[0].empty() && twice[i][0] == doubled[0][0];
    if (leads) twice[i][0] /= 2;
    if (!leads || twice[i] != once[i]) {
      fail(ErrorKind::kUnsupported, "there are no features: \"", features[i], "\" is ",
           to_string(once[i]), ", and does not have the samples along its first axis alone");
    }
  }
  return prefix;
}

PromotedModel after_frozen_prefix(const PromotedModel& promoted,
                                  std::span<const Shape> feature_shapes) {
  auto [prefix, rest] = halve(promoted);
  // Reshape targets may hold the batch size that the file declares.
  const auto& declared = prefix.model.inputs.front().dimensions;
  const Dimension batch = declared && !declared->empty() ? declared->front() : Dimension{};
  std::vector<Operator> namings;
  for (size_t i = 0; i < feature_shapes.size(); ++i) {
    const Port& feature = prefix.model.outputs.at(i);
    Port& input = rest.model.inputs.emplace_back(as_feature(feature));
    input.dimensions.emplace(std::max<size_t>(feature_shapes[i].size(), 1)).front() = batch;
    namings.push_back({"Identity", {input.name}, {feature.name}});
  }
  rest.model.operators.insert(rest.model.operators.begin(), namings.begin(), namings.end());
  return std::move(rest);
}

}  // namespace hone::core
