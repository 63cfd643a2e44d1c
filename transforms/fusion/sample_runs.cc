#include "transforms/fusion/sample_runs.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <span>
#include <utility>

#include "graph/error.h"
#include "transforms/fusion/launch_uses.h"

namespace hone::core {
namespace {

// With more, a slow core leaves some of its share to the others.
constexpr int64_t kLeastTasksPerThread = 2;
// A task's largest image fills from this share of the cache up to a half.
constexpr int64_t kSmallestShare = 16;
// Each task fetches the filters again, which a product of so many rows hides. Winograd also
// transforms them again, so there the images have to outweigh them.
constexpr int64_t kLeastRows = 48;
constexpr int64_t kImagesPerFilter = 2;
// All of a run's inputs are in memory at once. A backward pass would hold every activation.
constexpr size_t kMostInputs = 2;

bool keeps_samples_apart(const Node& node) {
  return std::visit(
      Overloaded{[](const Concat& concat) { return concat.axis != 0; },
                 [](const Slice& slice) { return slice.start[0] == 0 && slice.step[0] == 1; },
                 []<typename P>(const P&) {
                   return std::is_same_v<P, Unary> || std::is_same_v<P, UnaryGrad> ||
                          std::is_same_v<P, Binary> || std::is_same_v<P, Relayout>;
                 }},
      node.primitive);
}

// Whether a sample is a vector that ends inside a block. Kernels run over a lone vector's padding,
// which here is the next sample.
bool has_ragged_rows(const Value& value) {
  const std::span sample = std::span(value.shape).subspan(1);
  const int64_t size = element_count(sample);
  return !value.layout.blocked() && size % kBlock != 0 && std::ranges::count(sample, size) > 0;
}

class RunJoiner {
 public:
  RunJoiner(const Graph& graph, std::span<const Launch> launches, int threads, int64_t cache_floats)
      : graph_(graph), uses_(graph, launches), threads_(threads), cache_floats_(cache_floats) {}

  std::vector<Launch> run(std::vector<Launch> launches) {
    result_.reserve(launches.size());
    for (Launch& launch : launches) {
      if (!uses_.varies(launch) && !changes_state(launch.node.primitive)) {
        result_.push_back(std::move(launch));
        continue;
      }
      const int64_t samples = samples_of(launch);
      if (samples != samples_) finish_stretch();
      samples_ = samples;
      (samples < kLeastTasksPerThread * threads_ ? result_ : stretch_).push_back(std::move(launch));
    }
    finish_stretch();
    return std::move(result_);
  }

 private:
  [[nodiscard]] int64_t size(ValueId value) const {
    return element_count(graph_.values[value].shape);
  }

  // 0 unless it treats each of them on its own.
  [[nodiscard]] int64_t samples_of(const Launch& launch) const {
    const bool is_apart =
        launch.epilogue
            ? !launch.epilogue->reduction && launch.filter_gradient == kNoValue
            : (launch.formula.empty() ? keeps_samples_apart(launch.node)
                                      : std::ranges::all_of(launch.formula, keeps_samples_apart));
    if (!is_apart || graph_.values[launch.writes[0]].shape.empty()) return 0;
    const int64_t samples = graph_.values[launch.writes[0]].shape[0];
    const ValueIds filters = filters_of(launch);
    const auto fits = [&](ValueId id) {
      if (std::ranges::count(filters, id) > 0) return !uses_.varies(id);
      const Value& value = graph_.values[id];
      return size(id) > 0 && value.layout.blocked_axis != 0 &&
             (value.shape[0] == samples ? uses_.varies(id) && !has_ragged_rows(value)
                                        : value.shape[0] == 1);
    };
    return std::ranges::all_of(launch.reads, fits) && std::ranges::all_of(launch.writes, fits)
               ? samples
               : 0;
  }

  // Cuts it after each result that is needed later, and where it would take too many inputs.
  void finish_stretch() {
    const std::span<Launch> all = stretch_;
    if (all.size() < 2) {
      emit(all);
      return stretch_.clear();
    }
    const ValueIds results = uses_.joined(all).writes;
    const std::set<ValueId> kept(results.begin(), results.end());
    std::set<ValueId> known;
    size_t inputs = 0;
    size_t first = 0;
    const auto cut_before = [&](size_t end) {
      divide(all.subspan(first, end - first));
      first = end;
      known.clear();
      inputs = 0;
    };
    for (size_t index = 0; index < all.size(); ++index) {
      const Launch& launch = all[index];
      const auto is_new = [&](ValueId id) { return uses_.varies(id) && !known.contains(id); };
      if (inputs + std::ranges::count_if(launch.reads, is_new) > kMostInputs) cut_before(index);
      inputs += std::ranges::count_if(launch.reads, is_new);
      known.insert(launch.reads.begin(), launch.reads.end());
      known.insert(launch.writes.begin(), launch.writes.end());
      if (std::ranges::any_of(launch.writes, [&](ValueId id) { return kept.contains(id); }))
        cut_before(index + 1);
    }
    cut_before(all.size());
    stretch_.clear();
  }

  // As many as keep the largest image in cache and share out evenly, or 0.
  [[nodiscard]] int64_t samples_at_once(std::span<const Launch> launches) const {
    int64_t largest = 1;
    for (const Launch& launch : launches)
      largest = std::max(largest, size(launch.writes[0]) / samples_);
    int64_t count = std::clamp<int64_t>(cache_floats_ / 2 / largest, 1,
                                        samples_ / (kLeastTasksPerThread * threads_));
    for (; count > 0 && kSmallestShare * count * largest >= cache_floats_; --count) {
      const int64_t tasks = samples_ / count;
      if (samples_ % count == 0 && 8 * round_up(tasks, threads_) <= 9 * tasks) return count;
    }
    return 0;
  }

  [[nodiscard]] bool has_light_filters(const Launch& launch, int64_t count) const {
    const ValueIds filters = filters_of(launch);
    if (filters.empty()) return true;
    const Shape& filter = graph_.values[filters[0]].shape;
    const Shape& y = graph_.values[launch.writes[0]].shape;
    if (filter[1] == 1 || filter[2] * filter[3] == 1) return count * y[2] * y[3] >= kLeastRows;
    int64_t images = size(launch.writes[0]);
    for (const ValueId value : launch.reads) images += uses_.varies(value) ? size(value) : 0;
    return kImagesPerFilter * size(filters[0]) <= images / samples_ * count;
  }

  // Makes runs of the launches between those with heavy filters.
  void divide(std::span<Launch> launches) {
    const int64_t count = samples_at_once(launches);
    while (!launches.empty()) {
      const auto heavy = std::ranges::find_if(
          launches, [&](const Launch& launch) { return !has_light_filters(launch, count); });
      const std::span<Launch> parts(launches.begin(), std::max(heavy, launches.begin() + 1));
      launches = launches.subspan(parts.size());
      if (count == 0 || parts.size() == 1) {
        emit(parts);
        continue;
      }
      Launch& run = result_.emplace_back(uses_.joined(parts));
      run.node.origin = text(parts.front().node.origin, " to ", run.node.origin);
      run.samples_at_once = count;
      std::move(parts.begin(), parts.end(), std::back_inserter(run.parts));
    }
  }

  void emit(std::span<Launch> launches) {
    std::move(launches.begin(), launches.end(), std::back_inserter(result_));
  }

  const Graph& graph_;
  LaunchUses uses_;
  int64_t threads_;
  int64_t cache_floats_;
  std::vector<Launch> stretch_;  // of launches with the same samples, enough to share out
  int64_t samples_ = 0;
  std::vector<Launch> result_;
};

}  // namespace

ValueIds filters_of(const Launch& launch) {
  if (launch.node.as<Conv>() == nullptr && launch.node.as<ConvDataGrad>() == nullptr) return {};
  ValueIds filters = {launch.node.inputs[1], launch.prologues[0].expansion};
  filters.remove(kNoValue);
  return filters;
}

std::vector<Launch> join_sample_runs(const Graph& graph, std::vector<Launch> launches, int threads,
                                     int64_t cache_floats) {
  RunJoiner joiner(graph, launches, threads, cache_floats);
  return joiner.run(std::move(launches));
}

}  // namespace hone::core
