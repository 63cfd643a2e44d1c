#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "cli/commands/commands.h"
#include "cli/data/synthetic_batch.h"
#include "cli/output/event.h"
#include "cli/output/profile_report.h"
#include "cli/output/text.h"
#include "cli/stopwatch.h"

namespace hone::cli {
namespace {

constexpr int kWarmUpCalls = 3;
constexpr size_t kLeastCalls = 5;
constexpr size_t kMostProfiledCalls = 100;

// The seconds of each call, from the fastest to the slowest.
std::vector<float> time_calls(const auto& call, double seconds) {
  for (int i = 0; i < kWarmUpCalls; ++i) call();
  std::vector<float> times;
  for (const Stopwatch all; times.size() < kLeastCalls || all.seconds() < seconds;) {
    const Stopwatch one;
    call();
    times.push_back(static_cast<float>(one.seconds()));
  }
  std::sort(times.begin(), times.end());
  return times;
}

void print_result(const BenchArguments& arguments, const std::vector<float>& times, int64_t batch,
                  int64_t threads, Format format) {
  const double median = (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
  const double samples_per_second = static_cast<double>(batch) / median;
  const std::string_view backend = backend_name(arguments.model.options.backend);
  if (format == Format::kJson) {
    print_event("bench", {{"median_ms", median * 1e3},
                          {"min_ms", times.front() * 1e3},
                          {"max_ms", times.back() * 1e3},
                          {"samples_per_second", samples_per_second},
                          {"calls", uint64_t{times.size()}},
                          {"mode", arguments.training ? "train" : "infer"},
                          {"batch", batch},
                          {"backend", backend},
                          {"threads", threads}});
    return;
  }
  fmt::print("{} at batch {} takes {} on {} with {}: {:.1f} samples a second\n",
             arguments.training ? "A training step" : "An inference", batch, duration_text(median),
             backend, count_text(threads, "thread"), samples_per_second);
  fmt::print("That is the median of {}, which took from {} to {}\n",
             count_text(std::ssize(times), "call"), duration_text(times.front()),
             duration_text(times.back()));
}

}  // namespace

void run(const BenchArguments& arguments, Format format) {
  if (arguments.kernels) {
    return print_kernels(profile_kernels(arguments.model.options, arguments.only), format);
  }
  Session session = arguments.model.open();
  arguments.model.adapt(session);
  SyntheticBatch batch(
      session, arguments.training ? arguments.batch.value_or(kDefaultBatch) : arguments.batch);
  if (arguments.training) batch.add_labels(session);
  batch.fill_randomly();

  Outputs outputs;
  const auto call = [&] {
    if (arguments.training) {
      session.train_step(batch.inputs(), batch.labels());
    } else {
      session.infer(batch.inputs(), outputs);
    }
  };
  const std::vector<float> times = time_calls(call, arguments.seconds);

  if (arguments.profile) {
    const auto runs = static_cast<uint32_t>(std::min(times.size(), kMostProfiledCalls));
    print_profile(session.profile(batch.inputs(), batch.labels(), runs), format);
  }
  print_result(arguments, times, batch.size(), session.threads(), format);
}

}  // namespace hone::cli
