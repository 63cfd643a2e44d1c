#include <fmt/format.h>

#include <optional>

#include "cli/commands/commands.h"
#include "cli/data/dataset.h"
#include "cli/data/sample_order.h"
#include "cli/destination.h"
#include "cli/output/training_log.h"
#include "cli/output/written_file.h"
#include "cli/refusal.h"

namespace hone::cli {
namespace {

using Paths = std::vector<std::filesystem::path>;

void check_trainable(const Session& session) {
  const std::vector<std::string> blockers = session.blockers();
  if (!blockers.empty()) refuse("this model can't be trained:\n  {}", fmt::join(blockers, "\n  "));
}

void check_destinations(const TrainArguments& arguments, Paths keep) {
  keep.insert(keep.end(), {arguments.model.path, arguments.model.init_net});
  if (!arguments.checkpoint.empty()) {
    check_destination(arguments.checkpoint, keep);
    if (!arguments.resume && std::filesystem::exists(arguments.checkpoint)) {
      refuse("the checkpoint {} exists; go on from it with --resume, or choose another path",
             arguments.checkpoint.string());
    }
    keep.push_back(arguments.checkpoint);
  }
  if (!arguments.export_path.empty()) check_destination(arguments.export_path, keep);
}

// What is frozen keeps its weights: random ones that never train would be of no use.
void reinitialize(Session& session, Initializer initializer, const Options& options) {
  if (options.train.empty() && options.freeze.empty()) {
    session.reinitialize(initializer, options.seed);
    return;
  }
  for (const Parameter& parameter : session.parameters()) {
    if (parameter.trains) session.reinitialize(initializer, options.seed, parameter.name.c_str());
  }
}

// Calls `use` on those samples. Where it meets a NaN, says whether the data brought it.
auto with_samples(Dataset& dataset, std::span<const int64_t> samples, const auto& use) {
  try {
    return use(dataset.gather(samples));
  } catch (const Error& error) {
    if (error.status() == HONE_NOT_FINITE) dataset.check_finite(samples);
    throw;
  }
}

Score score(Session& session, Dataset& dataset, int64_t batch_size) {
  SampleOrder order(dataset.size(), batch_size, std::nullopt);
  Score score = {0, 0};
  for (int64_t done = 0; done < order.steps_per_epoch(); ++done) {
    const auto samples = order.batch_after(done);
    const Metrics metrics = with_samples(dataset, samples, [&](const Batch& batch) {
      return session.evaluate(batch.inputs, batch.labels);
    });
    const double share = static_cast<double>(samples.size()) / static_cast<double>(dataset.size());
    score.loss += share * metrics.loss;
    score.accuracy += share * metrics.accuracy;
  }
  return score;
}

float take_step(Session& session, Dataset& dataset, std::span<const int64_t> samples) {
  try {
    return with_samples(dataset, samples, [&](const Batch& batch) {
      return session.train_step(batch.inputs, batch.labels);
    });
  } catch (const std::runtime_error& error) {
    refuse("step {}: {}", session.step_count() + 1, error.what());
  }
}

void train(const TrainArguments& arguments, Session& session, Dataset& training,
           std::optional<Dataset>& test, Format format) {
  const uint64_t seed = arguments.model.options.seed;
  SampleOrder order(training.size(), arguments.batch,
                    arguments.shuffle ? std::optional(seed) : std::nullopt);
  const TrainingPlan plan = {
      .samples = training.size(),
      .steps_per_epoch = order.steps_per_epoch(),
      .steps_done = session.step_count(),
      .last_step = arguments.steps.value_or(arguments.epochs * order.steps_per_epoch())};
  const auto test_score = [&] {
    return test ? std::optional(score(session, *test, arguments.batch)) : std::nullopt;
  };

  // The first score also finds any fault in the test data while there is no training to lose.
  TrainingLog log(plan, test_score(), format);
  for (int64_t step = plan.steps_done + 1; step <= plan.last_step; ++step) {
    const auto samples = order.batch_after(step - 1);
    log.step(step, take_step(session, training, samples), std::ssize(samples));

    const bool last = step == plan.last_step;
    const bool due = arguments.checkpoint_every && step % *arguments.checkpoint_every == 0;
    if ((last || due) && !arguments.checkpoint.empty()) {
      session.save_checkpoint(arguments.checkpoint);
    }
    if (last || step % plan.steps_per_epoch == 0) log.epoch(step, test_score());
  }
  if (!arguments.checkpoint.empty() && plan.steps_done < plan.last_step) {
    print_written_file("checkpoint", arguments.checkpoint, format);
  }
}

}  // namespace

void run(const TrainArguments& arguments, Format format) {
  Session session = arguments.model.open();
  check_trainable(session);

  Dataset training(arguments.training, session, arguments.batch);
  Paths data_files = training.files();
  std::optional<Dataset> test;
  if (!arguments.test.data.empty()) {
    const Paths test_files = test.emplace(arguments.test, session, arguments.batch).files();
    data_files.insert(data_files.end(), test_files.begin(), test_files.end());
  }
  check_destinations(arguments, data_files);

  if (arguments.resume && std::filesystem::exists(arguments.checkpoint)) {
    session.load_checkpoint(arguments.checkpoint);
  } else if (arguments.reinitialize) {
    reinitialize(session, *arguments.reinitialize, arguments.model.options);
  }
  if (format == Format::kText && arguments.checkpoint.empty() && arguments.export_path.empty()) {
    fmt::print("The result will not be saved: that takes --checkpoint or --export\n");
  }
  train(arguments, session, training, test, format);

  if (!arguments.export_path.empty()) {
    session.export_onnx(arguments.export_path, arguments.export_options);
    print_written_file("export", arguments.export_path, format);
  }
}

}  // namespace hone::cli
