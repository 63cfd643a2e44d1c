#include "runtime/planner/planner.h"

#include <algorithm>
#include <optional>

#include "runtime/planner/choose_drops.h"

namespace hone::core {
namespace {

// The search ends at a step that takes this many times as long, or has this many drops a task,
// or after this many rounds, each of which takes a pass over the tasks.
constexpr double kLongestStep = 3;
constexpr size_t kMostDropsPerTask = 4;
constexpr int kMostRounds = 256;

Plan make_plan(const TaskList& list, const Timeline& timeline, const Placement& placement) {
  Plan plan = {.arena_floats = placement.floats + list.reserved_floats};
  for (const Timeline::Step& step : timeline.steps) {
    const auto writes = placement.offsets.begin() + step.first_life;
    const auto scratch = writes + std::ssize(list.tasks[step.task].writes);
    plan.steps.push_back({step.task, {writes, scratch}, *scratch});
  }
  return plan;
}

Plan place(const TaskList& list, const Timeline& timeline) {
  return make_plan(list, timeline, place_blocks(timeline.blocks));
}

struct Round {
  size_t drop_count;
  int64_t live_floats;
};

// Placing takes as long as several rounds, so the longer a list is, the clearer the gain after
// which it is placed.
bool is_worth_placing(const TaskList& list, const Timeline& timeline,
                      std::span<const Round> placed) {
  constexpr size_t kFewTasks = 512;
  if (placed.empty() || list.tasks.size() <= kFewTasks) return true;
  const int64_t parts = std::clamp<int64_t>((1 << 18) / std::ssize(list.tasks), 32, 256);
  return timeline.live_floats < placed.back().live_floats - placed.back().live_floats / parts;
}

Plan smallest_plan(const TaskList& list, std::span<const Drop> drops, std::vector<Round> rounds) {
  std::ranges::stable_sort(rounds, {}, &Round::live_floats);
  Plan smallest = {.arena_floats = kNoLimit};
  for (const Round& round : rounds) {
    if (round.live_floats + list.reserved_floats >= smallest.arena_floats) break;
    Plan plan = place(list, lay_out_timeline(list, drops.first(round.drop_count)));
    if (plan.arena_floats < smallest.arena_floats) smallest = std::move(plan);
  }
  return smallest;
}

// The plan after the first round of drops, if that is worth having with or without a limit.
std::optional<Plan> plan_bargain(const TaskList& list, const Timeline& full) {
  constexpr int64_t kLargeFloats = 16 << 20;
  constexpr double kLeastMemoryForTime = 5;  // as shares of the whole
  if (full.live_floats < kLargeFloats) return std::nullopt;
  const Timeline lean = lay_out_timeline(list, choose_drops(list, full, {}));
  const double saved =
      1 - static_cast<double>(lean.live_floats) / static_cast<double>(full.live_floats);
  if (saved <= kLeastMemoryForTime * (lean.cost / full.cost - 1)) return std::nullopt;
  return place(list, lean);
}

}  // namespace

// The limit only says at which round to stop, and has no say in what a round drops. That is why the
// smallest plan's size, given as the limit, is sure to be met, and nothing less is.
Plan plan_arena(const TaskList& list, int64_t limit_floats) {
  std::vector<Drop> drops;
  std::vector<Round> rounds;
  Timeline timeline = lay_out_timeline(list, drops);
  if (std::optional<Plan> plan = plan_bargain(list, timeline);
      plan && plan->arena_floats <= limit_floats) {
    return std::move(*plan);
  }
  const double highest_cost = kLongestStep * timeline.cost;
  for (int round = 0; round < kMostRounds; ++round) {
    if (timeline.cost > highest_cost || drops.size() > kMostDropsPerTask * list.tasks.size()) break;
    if (is_worth_placing(list, timeline, rounds)) {
      rounds.push_back({drops.size(), timeline.live_floats});
      if (timeline.live_floats + list.reserved_floats <= limit_floats) {
        Plan plan = place(list, timeline);
        if (plan.arena_floats <= limit_floats) return plan;
      }
    }
    const std::vector<Drop> more = choose_drops(list, timeline, drops);
    if (more.empty()) break;
    drops.insert(drops.end(), more.begin(), more.end());
    timeline = lay_out_timeline(list, drops);
  }
  return smallest_plan(list, drops, std::move(rounds));
}

Plan plan_without_reuse(const TaskList& list) {
  const Timeline timeline = lay_out_timeline(list, {});
  return make_plan(list, timeline, place_without_reuse(timeline.blocks));
}

}  // namespace hone::core
