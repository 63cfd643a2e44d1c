#include <fmt/format.h>

#include <optional>

#include "cli/commands/commands.h"
#include "cli/commands/train_setup.h"
#include "cli/interruption.h"
#include "cli/output/training_log.h"
#include "cli/output/written_file.h"
#include "cli/refusal.h"

namespace hone::cli {
namespace {

// Calls `use` on those samples. Where it meets a NaN, says whether the data brought it.
auto with_samples(Dataset& dataset, std::span<const int64_t> samples, const auto& use) {
  try {
    return use(dataset.gather(samples));
  } catch (const Error& error) {
    if (error.status() == HONE_NOT_FINITE) dataset.check_finite(samples);
    throw;
  }
}

// Of the exception being handled. Builds for phones have no dynamic_cast.
bool is_cancellation() {
  try {
    throw;
  } catch (const Error& error) {
    return error.status() == HONE_CANCELLED;
  } catch (...) {
    return false;
  }
}

std::optional<Score> test_score(Training& training, int64_t batch_size) {
  if (!training.test) return std::nullopt;
  SampleOrder order(training.test->size(), batch_size, std::nullopt);
  Score sum = {0, 0};
  double count = 0;
  for (int64_t done = 0; done < order.steps_per_epoch(); ++done) {
    const Metrics metrics = with_samples(
        *training.test, order.batch_after(done),
        [&](const Batch& batch) { return training.session.evaluate(batch.inputs, batch.labels); });
    const auto weight = static_cast<double>(metrics.count);
    sum = {sum.loss + weight * metrics.loss, sum.accuracy + weight * metrics.accuracy};
    count += weight;
  }
  return Score{sum.loss / count, sum.accuracy / count};
}

float take_step(Training& training, std::span<const int64_t> samples) {
  try {
    return with_samples(training.data, samples, [&](const Batch& batch) {
      return training.session.train_step(batch.inputs, batch.labels);
    });
  } catch (const std::runtime_error& error) {
    if (is_cancellation()) throw;
    refuse("step {}: {}", training.session.step_count() + 1, error.what());
  }
}

// Until the last step, or until the session is cancelled.
void take_steps(Training& training, const TrainArguments& arguments, Format format) {
  const TrainingPlan plan = {.samples = training.data.size(),
                             .steps_per_epoch = training.order.steps_per_epoch(),
                             .steps_done = training.session.step_count(),
                             .last_step = training.last_step};
  std::optional<TrainingLog> log;
  try {
    cache_features(training, arguments, format);
    // The first score also finds any fault in the test data while there is no training to lose.
    log.emplace(plan, test_score(training, arguments.batch), format);
    for (int64_t step = plan.steps_done + 1; step <= plan.last_step; ++step) {
      const auto samples = training.order.batch_after(step - 1);
      log->step(step, take_step(training, samples), std::ssize(samples));

      const bool last = step == plan.last_step;
      const bool due = arguments.checkpoint_every && step % *arguments.checkpoint_every == 0;
      if ((last || due) && !arguments.checkpoint.empty()) {
        training.session.save_checkpoint(arguments.checkpoint);
      }
      if (last || step % plan.steps_per_epoch == 0) {
        log->epoch(step, test_score(training, arguments.batch));
      }
    }
  } catch (const Error& error) {
    if (error.status() != HONE_CANCELLED) throw;
    training.session.save_checkpoint(arguments.checkpoint);
    if (log) log->finish();
    if (format == Format::kJson) {
      print_event("interrupted", {{"step", training.session.step_count()}});
    } else {
      fmt::print("Stopped after step {}; go on with --resume\n", training.session.step_count());
    }
    return print_written_file("checkpoint", arguments.checkpoint, format);
  }
  log->finish();
  if (!arguments.checkpoint.empty() && plan.steps_done < plan.last_step) {
    print_written_file("checkpoint", arguments.checkpoint, format);
  }
}

}  // namespace

void run(const TrainArguments& arguments, Format format) {
  Training training = set_up_training(arguments, format);
  if (format == Format::kText && arguments.checkpoint.empty() && arguments.export_path.empty()) {
    fmt::print("The result will not be saved: that takes --checkpoint or --export\n");
  }
  std::optional<Interruption> interruption;
  if (!arguments.checkpoint.empty()) interruption.emplace(training.session);
  take_steps(training, arguments, format);
  interruption.reset();
  Interruption::end_if_signalled();

  if (!arguments.export_path.empty()) {
    training.session.export_onnx(arguments.export_path, arguments.export_options);
    print_written_file("export", arguments.export_path, format);
  }
}

}  // namespace hone::cli
