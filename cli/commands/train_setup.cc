#include "cli/commands/train_setup.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "cli/destination.h"
#include "cli/output/event.h"
#include "cli/output/text.h"
#include "cli/refusal.h"
#include "cli/stopwatch.h"

namespace hone::cli {
namespace {

constexpr const char* kOrderNote = "sample_order";
constexpr uint64_t kMemoryShareDivisor = 4;  // features may take a quarter of the machine's

using Paths = std::vector<std::filesystem::path>;

void check_trainable(const Session& session) {
  std::vector<std::string> blockers = session.blockers();
  for (std::string& blocker : blockers) blocker = printable(blocker);
  if (!blockers.empty()) refuse("this model can't be trained:\n  {}", fmt::join(blockers, "\n  "));
}

void check_destinations(const TrainArguments& arguments, Paths keep) {
  keep.insert(keep.end(), {arguments.model.path, arguments.model.init_net, arguments.init_from});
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

int64_t last_step_for(const TrainArguments& arguments, const SampleOrder& order) {
  return arguments.steps.value_or(arguments.epochs * order.steps_per_epoch());
}

// A schedule's default length depends on the data, which takes a session's ports to open.
Session open_with_schedule(const TrainArguments& arguments) {
  ModelArguments model = arguments.model;
  Schedule& schedule = model.options.schedule;
  if (schedule.kind == Schedule::kConstant || schedule.decay_updates > 0) return model.open();
  schedule.decay_updates = 1;
  const Shape shape =
      open_inputs(arguments.training.data, model.open().inputs()).at(0).array.shape();
  const SampleOrder order(shape.empty() ? 0 : shape[0], arguments.batch, std::nullopt);
  const int64_t divisor = model.options.steps_per_update;
  const int64_t updates = schedule.kind == Schedule::kCosine
                              ? last_step_for(arguments, order) / divisor - schedule.warmup_updates
                              : order.steps_per_epoch() / divisor;
  schedule.decay_updates = std::max<int64_t>(updates, 1);
  return model.open();
}

void start_from(Session& session, const std::filesystem::path& checkpoint, Format format) {
  const auto [carried, skipped] = session.load_by_name(checkpoint);
  if (format == Format::kJson) {
    for (const std::string& name : carried) print_event("carried", {{"name", name}});
    for (const std::string& name : skipped) print_event("skipped", {{"name", name}});
    return;
  }
  fmt::print("Took {} from {}\n", count_text(std::ssize(carried), "tensor"),
             printable(checkpoint.native()));
  for (const std::string& name : skipped) {
    fmt::print("  but not {}: the model has none of that name and shape\n", printable(name));
  }
}

// What is frozen keeps its weights: random ones that never train would be of no use.
void reinitialize(Session& session, Initializer initializer, const ModelArguments& model) {
  const Options& options = model.options;
  const auto& [head, last_layers, biases, norms] = options.presets;
  if (options.train.empty() && options.freeze.empty() && !head && last_layers == 0 && !biases &&
      !norms && !model.adaptations.lora_rank) {
    session.reinitialize(initializer, options.seed);
    return;
  }
  for (const Parameter& parameter : session.parameters()) {
    if (parameter.trains) session.reinitialize(initializer, options.seed, parameter.name.c_str());
  }
}

// Calls `measure` on copies of the inputs of training's first steps, an epoch's at most.
void on_first_batches(Training& training, int64_t batches, void (Session::*measure)(Tensors)) {
  std::deque<std::vector<std::byte>> copies;
  std::vector<TensorView> views;
  for (int64_t done = 0; done < std::min(batches, training.order.steps_per_epoch()); ++done) {
    for (const TensorView& view : training.data.gather(training.order.batch_after(done)).inputs) {
      copies.emplace_back(view.bytes().begin(), view.bytes().end());
      views.push_back(
          TensorView(view.type(), view.shape(), copies.back()).named(view.name().data()));
    }
  }
  (training.session.*measure)(views);
}

// A step count is a place in the data only while the order of the samples stays the same.
void note_order(Session& session, const TrainArguments& arguments, int64_t samples) {
  const std::string order = fmt::format(
      "{} samples with --batch {} and {}", samples, arguments.batch,
      arguments.shuffle ? fmt::format("--seed {}", arguments.model.options.seed) : "--no-shuffle");
  if (const std::optional<std::string> before = session.note(kOrderNote);
      before && *before != order) {
    refuse(
        "the checkpoint was trained on {}, and this run has {}. To start anew from its weights, "
        "use --init-from",
        *before, order);
  }
  session.set_note(kOrderNote, order);
}

uint64_t room_for_features(Training& training, const TrainArguments& arguments) {
  const uint64_t budget = arguments.model.options.memory_budget;
  if (budget == 0) return sysconf(_SC_PHYS_PAGES) / kMemoryShareDivisor * sysconf(_SC_PAGESIZE);
  const Batch& batch = training.data.gather(training.order.batch_after(0));
  return budget -
         std::min(budget, training.session.estimate_memory(batch.inputs, batch.labels).total);
}

}  // namespace

Training set_up_training(const TrainArguments& arguments, Format format) {
  Session session = open_with_schedule(arguments);
  const bool resumes = arguments.resume && std::filesystem::exists(arguments.checkpoint);
  if (resumes) {
    session.load_checkpoint(arguments.checkpoint);
  } else {
    if (!arguments.init_from.empty()) start_from(session, arguments.init_from, format);
    arguments.model.adapt(session);
  }
  check_trainable(session);

  Dataset data(arguments.training, session, arguments.batch);
  Paths files = data.files();
  std::optional<Dataset> test;
  if (!arguments.test.data.empty()) {
    const Paths test_files = test.emplace(arguments.test, session, arguments.batch).files();
    files.insert(files.end(), test_files.begin(), test_files.end());
  }
  check_destinations(arguments, files);
  note_order(session, arguments, data.size());

  const uint64_t seed = arguments.model.options.seed;
  SampleOrder order(data.size(), arguments.batch,
                    arguments.shuffle ? std::optional(seed) : std::nullopt);
  const int64_t last_step = last_step_for(arguments, order);
  Training training = {std::move(session), std::move(data), std::move(test), std::move(order),
                       last_step};
  if (resumes) return training;

  if (arguments.reinitialize)
    reinitialize(training.session, *arguments.reinitialize, arguments.model);
  if (arguments.reestimate_batches) {
    on_first_batches(training, *arguments.reestimate_batches, &Session::reestimate_batch_norm);
  }
  if (arguments.restore_batches) {
    on_first_batches(training, *arguments.restore_batches, &Session::restore_batch_norm);
  }
  return training;
}

void cache_features(Training& training, const TrainArguments& arguments, Format format) {
  Session& session = training.session;
  if (!arguments.caches_features || training.last_step <= training.order.steps_per_epoch() ||
      session.step_count() >= training.last_step) {
    return;
  }
  const Stopwatch time;
  const uint64_t room = room_for_features(training, arguments);
  uint64_t bytes = training.data.cache_features(session, arguments.batch, room);
  if (bytes > 0 && training.test) {
    bytes += training.test->cache_features(session, arguments.batch, room - bytes);
  }
  session.release_memory();
  if (bytes == 0) return;
  if (format == Format::kJson) {
    print_event("features", {{"bytes", bytes}, {"seconds", time.seconds()}});
  } else {
    fmt::print("Ran the frozen layers once, in {}; their results take {}\n",
               duration_text(time.seconds()), size_text(bytes));
  }
}

}  // namespace hone::cli
