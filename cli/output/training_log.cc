#include "cli/output/training_log.h"

#include <fmt/format.h>

#include <cmath>
#include <cstdio>

#include "cli/output/event.h"
#include "cli/output/loss_curve.h"
#include "cli/output/text.h"

namespace hone::cli {
namespace {

constexpr Score kNoScore = {NAN, NAN};

int64_t epoch_of(int64_t step, const TrainingPlan& plan) {
  return (step - 1) / plan.steps_per_epoch + 1;
}

std::string plan_text(const TrainingPlan& plan) {
  if (plan.steps_done >= plan.last_step) {
    return fmt::format("Nothing to train: the checkpoint is already at step {}", plan.steps_done);
  }
  return fmt::format(
      "{} on {} for {}",
      plan.steps_done == 0 ? "Training" : fmt::format("Resuming after step {}", plan.steps_done),
      count_text(plan.samples, "sample"), count_text(plan.last_step - plan.steps_done, "step"));
}

std::string test_text(const std::optional<Score>& test) {
  if (!test) return "";
  std::string text = fmt::format("  test loss {:.4f}", test->loss);
  if (!std::isnan(test->accuracy)) {
    text += fmt::format("  test accuracy {:.2f}%", 100 * test->accuracy);
  }
  return text;
}

void print_line(const std::string& line) {
  fmt::print("{}\n", line);
  std::fflush(stdout);
}

}  // namespace

TrainingLog::TrainingLog(const TrainingPlan& plan, std::optional<Score> test, Format format)
    : plan_(plan), format_(format), bar_(plan.steps_done, plan.last_step) {
  if (format_ == Format::kText) {
    print_line(plan_text(plan));
    if (test) print_line("At the start" + test_text(test));
    return;
  }
  print_event("start", {{"samples", plan.samples},
                        {"steps_per_epoch", plan.steps_per_epoch},
                        {"steps_done", plan.steps_done},
                        {"last_step", plan.last_step},
                        {"test_loss", test.value_or(kNoScore).loss},
                        {"test_accuracy", test.value_or(kNoScore).accuracy}});
}

void TrainingLog::step(int64_t number, float loss, int64_t samples) {
  epoch_loss_sum_ += loss * static_cast<double>(samples);
  epoch_samples_ += static_cast<double>(samples);
  if (format_ == Format::kJson) {
    print_event("step", {{"step", number}, {"loss", loss}});
  } else {
    losses_.push_back(loss);
    bar_.show(number, epoch_loss_sum_ / epoch_samples_);
  }
}

void TrainingLog::epoch(int64_t step, std::optional<Score> test) {
  const double loss = epoch_loss_sum_ / epoch_samples_;
  if (format_ == Format::kJson) {
    print_event("epoch", {{"epoch", epoch_of(step, plan_)},
                          {"step", step},
                          {"loss", loss},
                          {"test_loss", test.value_or(kNoScore).loss},
                          {"test_accuracy", test.value_or(kNoScore).accuracy},
                          {"seconds", epoch_time_.seconds()}});
  } else {
    bar_.clear();
    const std::string epochs = std::to_string(epoch_of(plan_.last_step, plan_));
    print_line(fmt::format("Epoch {:>{}}/{}  loss {:.4f}{}  {}", epoch_of(step, plan_),
                           epochs.size(), epochs, loss, test_text(test),
                           duration_text(epoch_time_.seconds())));
  }
  epoch_time_ = {};
  epoch_loss_sum_ = 0;
  epoch_samples_ = 0;
}

void TrainingLog::finish() {
  bar_.clear();
  fmt::print("{}", loss_curve(losses_, plan_.steps_done + 1));
}

}  // namespace hone::cli
