#include "runtime/session/options.h"

#include <cmath>
#include <string_view>

namespace hone::core {
namespace {

void expect(bool holds, std::string_view option, float value, std::string_view range) {
  if (!holds || !std::isfinite(value)) {
    fail(ErrorKind::kInvalidArgument, option, " is ", value, ", and has to be ", range);
  }
}

void expect_not_negative(std::string_view option, float value) {
  expect(value >= 0, option, value, "finite and at least 0");
}

void expect_decay_rate(std::string_view option, float value) {
  expect(value >= 0 && value < 1, option, value, "at least 0 and less than 1");
}

void expect_positive(std::string_view option, float value) {
  expect(std::isnormal(value) && value > 0, option, value, "finite and more than 0");
}

void expect_fraction(std::string_view option, float value) {
  expect(value >= 0 && value <= 1, option, value, "from 0 to 1");
}

void expect_count(std::string_view option, int64_t count, int64_t least) {
  expect(count >= least, option, static_cast<float>(count), text("at least ", least));
}

void check_loss(const LossOptions& loss) {
  expect_positive("a loss's weight", loss.weight);
  expect_fraction("the label smoothing", loss.label_smoothing);
  for (const float weight : loss.class_weights) expect_not_negative("a class's weight", weight);
  expect_positive("Huber's delta", loss.huber_delta);
  expect_positive("the temperature", loss.temperature);
}

void check_schedule(const RateSchedule& schedule) {
  expect_count("the length of the warm-up", schedule.warmup_updates, 0);
  if (schedule.kind == RateSchedule::Kind::kConstant) return;
  expect_count("the schedule's number of decay updates", schedule.decay_updates, 1);
  expect_fraction("the schedule's decay factor", schedule.decay_factor);
  if (schedule.kind != RateSchedule::Kind::kCosine) {
    expect_positive("the schedule's decay factor", schedule.decay_factor);
  }
}

}  // namespace

LossOptions SessionOptions::loss_for(const std::string& output, int64_t earlier) const {
  std::vector<LossOptions> terms;
  for (const std::string& name : {output, std::string()}) {
    if (!terms.empty()) break;
    for (const LossTerm& term : loss_terms) {
      if (term.output == name) terms.push_back(term.loss);
    }
  }
  if (terms.empty()) terms.emplace_back();
  if (earlier >= std::ssize(terms)) {
    fail(ErrorKind::kInvalidArgument, "the call has more labels for output \"", output,
         "\" than that has loss terms: ", terms.size());
  }
  if (terms[earlier].kind == LossKind::kAutomatic) terms[earlier].kind = loss;
  return terms[earlier];
}

void check_options(const SessionOptions& options) {
  const Optimizer& optimizer = options.training.optimizer;
  check_learning_rate(options.learning_rate);
  expect_not_negative("the weight decay", optimizer.weight_decay);
  if (optimizer.kind == Optimizer::Kind::kSgd) {
    expect_not_negative("the momentum", optimizer.momentum);
    if (optimizer.nesterov) expect_positive("Nesterov's momentum", optimizer.momentum);
  } else {
    expect_decay_rate("beta1", optimizer.beta1);
    expect_decay_rate("beta2", optimizer.beta2);
    // With 0, a weight whose gradient is 0 would become 0 / 0.
    expect_positive("epsilon", optimizer.epsilon);
  }
  if (const std::optional<float> momentum = options.training.batch_norm.momentum) {
    expect_fraction("the batch-norm momentum", *momentum);
  }
  if (const std::optional<float> limit = options.training.clip_norm) {
    expect_positive("the norm to clip to", *limit);
  }
  for (const ParameterGroup& group : options.training.groups) {
    expect_not_negative("a group's rate factor", group.rate_factor);
    expect_not_negative("a group's decay factor", group.decay_factor);
  }
  for (const LossTerm& term : options.loss_terms) check_loss(term.loss);
  check_schedule(options.schedule);
  expect_count("the number of steps to an update", options.steps_per_update, 1);
}

void check_learning_rate(float rate) { expect_not_negative("the learning rate", rate); }

}  // namespace hone::core
