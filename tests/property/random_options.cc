#include "formats/onnx_writer.h"
#include "tests/property/calls.h"

namespace hone::property {
namespace {

// Adam's usual epsilon would turn a gradient that is only rounding into a whole step.
Optimizer any_optimizer(Dice& dice) {
  constexpr float kRate = 0.003F;
  const float decay = dice.pick({0.0F, 0.1F});
  return dice.pick<Optimizer>({Sgd{kRate, 0, decay}, Sgd{kRate, 0.9F, decay, dice.one_in(2)},
                               Adam{kRate, 0.9F, 0.99F, 0.1F, decay},
                               AdamW{kRate, 0.9F, 0.99F, 0.1F, decay}});
}

LossTerm any_loss(Dice& dice, const std::string& output, int64_t classes, bool has_softmax) {
  LossTerm term = {output, dice.pick({Loss::kMse, Loss::kMse, Loss::kL1, Loss::kHuber}),
                   dice.pick({1.0F, 1.0F, 0.5F})};
  if (classes == 0) {
    if (!has_softmax && dice.one_in(8)) term.kind = Loss::kBinaryCrossEntropy;
  } else if (dice.one_in(6)) {
    term.kind = Loss::kKl;
    term.temperature = 2;
  } else {
    term.kind = Loss::kCrossEntropy;
    if (dice.one_in(5)) term.label_smoothing = 0.1F;
    if (dice.one_in(5)) term.ignored_label = -1;
    if (dice.one_in(5)) term.class_weights.resize(classes);
    for (float& weight : term.class_weights) weight = dice.real(0.5F, 2);
  }
  return term;
}

void choose_what_trains(Dice& dice, const core::Model& model, Options& options) {
  if (dice.one_in(2)) return;
  if (dice.one_in(3)) {
    options.presets = dice.pick<Presets>(
        {{.head = true}, {.last_layers = 2}, {.biases = true}, {.head = true, .norms = true}});
    return;
  }
  std::vector<std::string> weights;
  for (const Parameter& parameter : Session::open(core::serialize_onnx(model)).parameters()) {
    if (parameter.trains) weights.push_back(parameter.name);
  }
  const int64_t odds = dice.pick({2, 5});
  for (const std::string& weight : weights) {
    if (dice.one_in(odds) && options.freeze.size() + 1 < weights.size()) {
      options.freeze.push_back(weight);
    }
  }
  if (!weights.empty() && dice.one_in(3)) options.groups = {{dice.pick(weights), 0.5F, 0}};
}

}  // namespace

Options random_options(Dice& dice, const RandomModel& model) {
  Options options = {.optimizer = any_optimizer(dice),
                     .clip_norm = dice.pick({0.0F, 0.0F, 0.0F, 0.5F}),
                     .steps_per_update = dice.pick({1, 1, 1, 1, 2}),
                     .keep_gradients = !dice.one_in(4),
                     .batch_norm = {.frozen = dice.one_in(8), .biased_variance = dice.one_in(8)},
                     .threads = static_cast<int>(dice.pick({1, 1, 1, 2, 3, 4})),
                     .seed = dice.bits()};
  const bool has_softmax = core::to_string(model.model).find("Softmax") != std::string::npos;
  for (const core::Port& output : model.model.outputs) {
    const bool is_first = options.loss_terms.empty();
    if (is_first || !dice.one_in(4)) {
      options.loss_terms.push_back(
          any_loss(dice, output.name, is_first ? model.classes : 0, has_softmax));
    }
  }
  choose_what_trains(dice, model.model, options);
  return options;
}

}  // namespace hone::property
