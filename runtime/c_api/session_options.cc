#include "runtime/c_api/session_options.h"

#include <array>

#include "runtime/c_api/boundary.h"
#include "runtime/c_api/model_edits.h"
#include "runtime/planner/planner.h"

namespace hone::core {
namespace {

// Each in the order of its enum in hone.h.
constexpr std::array kLosses = {LossKind::kAutomatic,         LossKind::kCrossEntropy,
                                LossKind::kMeanSquaredError,  LossKind::kBinaryCrossEntropy,
                                LossKind::kMeanAbsoluteError, LossKind::kHuber,
                                LossKind::kKlDivergence};
constexpr std::array kOptimizers = {Optimizer::Kind::kSgd, Optimizer::Kind::kAdam,
                                    Optimizer::Kind::kAdamW};
constexpr std::array kSchedules = {RateSchedule::Kind::kConstant, RateSchedule::Kind::kStep,
                                   RateSchedule::Kind::kExponential, RateSchedule::Kind::kCosine};

constexpr float kDefault = HONE_DEFAULT;

Optimizer optimizer_of(const hone_options& options) {
  const Optimizer::Kind kind = look_up(kOptimizers, options.optimizer, "hone_optimizer");
  const float usual_decay = kind == Optimizer::Kind::kAdamW ? 0.01F : 0;
  return {.kind = kind,
          .momentum = options.momentum,
          .beta1 = options.beta1,
          .beta2 = options.beta2,
          .epsilon = options.epsilon,
          .weight_decay = options.weight_decay == kDefault ? usual_decay : options.weight_decay,
          .nesterov = options.nesterov,
          .keeps_gradient = options.keep_gradients || options.steps_per_update > 1};
}

LossTerm loss_term_of(const hone_loss_term& term) {
  const auto weights = list_of(term.class_weights, term.class_weight_count, "class_weights");
  return {term.output != nullptr ? term.output : "",
          {.kind = look_up(kLosses, term.kind, "hone_loss"),
           .weight = term.weight,
           .label_smoothing = term.label_smoothing,
           .class_weights = {weights.begin(), weights.end()},
           .ignored_label = term.ignores_label ? std::optional(term.ignored_label) : std::nullopt,
           .huber_delta = term.huber_delta != 0 ? term.huber_delta : 1,
           .temperature = term.temperature != 0 ? term.temperature : 1}};
}

TrainingOptions training_options_of(const hone_options& options) {
  TrainingOptions training = {.optimizer = optimizer_of(options),
                              .batch_norm = {.biased_variance = options.batch_norm_biased_variance,
                                             .frozen = options.batch_norm_frozen},
                              .accumulates = options.steps_per_update > 1};
  if (options.batch_norm_momentum != kDefault) {
    training.batch_norm.momentum = options.batch_norm_momentum;
  }
  if (options.clip_norm != 0) training.clip_norm = options.clip_norm;
  for (const hone_group& group : list_of(options.groups, options.group_count, "groups")) {
    training.groups.push_back(
        {not_null(group.glob, "glob"), group.rate_factor, group.decay_factor});
  }
  return training;
}

}  // namespace

hone_options default_options() {
  const Optimizer optimizer;
  return {.struct_size = sizeof(hone_options),
          .optimizer = HONE_OPTIMIZER_ADAM,
          .learning_rate = SessionOptions().learning_rate,
          .beta1 = optimizer.beta1,
          .beta2 = optimizer.beta2,
          .epsilon = optimizer.epsilon,
          .weight_decay = kDefault,
          .batch_norm_momentum = kDefault,
          .steps_per_update = 1};
}

SessionOptions session_options(const hone_options& options) {
  SessionOptions result = {
      .edits = model_edits(options),
      .selection = {.train = strings_of(options.train, options.train_count, "train"),
                    .freeze = strings_of(options.freeze, options.freeze_count, "freeze"),
                    .head = options.train_head,
                    .last_layers = options.train_last_layers,
                    .biases = options.train_biases,
                    .norms = options.train_norms},
      .loss = look_up(kLosses, options.loss, "hone_loss"),
      .training = training_options_of(options),
      .learning_rate = options.learning_rate,
      .schedule = {look_up(kSchedules, options.schedule, "hone_schedule"), options.warmup_updates,
                   options.decay_updates, options.decay_factor},
      .steps_per_update = options.steps_per_update,
      .seed = options.seed};
  std::ranges::transform(list_of(options.loss_terms, options.loss_term_count, "loss_terms"),
                         std::back_inserter(result.loss_terms), loss_term_of);
  if (options.memory_budget > 0) {
    result.memory_budget =
        static_cast<int64_t>(std::min<uint64_t>(options.memory_budget, kNoLimit));
  }
  return result;
}

}  // namespace hone::core
