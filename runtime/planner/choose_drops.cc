#include "runtime/planner/choose_drops.h"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <utility>

namespace hone::core {
namespace {

// These bound the work for each candidate, and rule out gradients, which depend on the whole step.
constexpr size_t kLongestChain = 16;
constexpr size_t kMostReads = 128;  // of one repeat
// What a repeat reads is kept for it where that is this many times smaller than what is dropped.
constexpr int64_t kSmallness = 4;
// A round ends once it has freed this share of the live memory, or at a candidate that is this many
// times dearer than its first. So a graph of many small values needs few rounds too.
constexpr int64_t kRoundsPerPeak = 32;
constexpr double kPriceSpread = 2;

// A deep graph has many peaks of about one height, and a round for each would take quadratic time.
// So a round also lowers the highest in each stretch of this many steps.
constexpr int kStretchSteps = 1024;

// A value to drop, with those that must be computed again on the way to it.
struct Candidate {
  std::vector<Drop> drops;
  double cost = 0;
  int64_t freed_floats = 0;

  [[nodiscard]] double price() const { return cost / static_cast<double>(freed_floats); }
};

class Appraiser {
 public:
  Appraiser(const TaskList& list, const Timeline& timeline, std::span<const Drop> earlier)
      : list_(list),
        timeline_(timeline),
        writers_(find_writers(list)),
        last_lives_(list.floats.size(), kNoLife),
        earlier_lives_(timeline.lives.size(), kNoLife),
        was_dropped_(list.floats.size()) {
    for (int life = 0; life < std::ssize(timeline.lives); ++life) {
      const ValueId value = timeline.lives[life].value;
      if (value != kNoValue) earlier_lives_[life] = std::exchange(last_lives_[value], life);
    }
    for (const Drop& drop : earlier) was_dropped_[drop.value] = true;
  }

  [[nodiscard]] std::optional<Candidate> appraise(const Timeline::Life& life, int fullest) const {
    const auto next_use = std::lower_bound(life.uses.begin(), life.uses.end(), fullest);
    const bool waits = next_use != life.uses.begin() && next_use != life.uses.end() &&
                       serves(*next_use) > serves(fullest);
    if (!waits || !is_repeatable(life.value)) return std::nullopt;

    Candidate candidate = {.drops = {{life.value, serves(fullest)}},
                           .freed_floats = list_.floats[life.value]};
    for (size_t link = 0; link < candidate.drops.size(); ++link) {
      const Task& repeat = list_.tasks[writers_[candidate.drops[link].value]];
      if (candidate.drops.size() > kLongestChain || repeat.reads.size() > kMostReads)
        return std::nullopt;
      candidate.cost += repeat.cost;
      for (const ValueId value : repeat.reads) provide(value, fullest, *next_use, candidate);
    }
    if (candidate.freed_floats <= 0) return std::nullopt;
    return candidate;
  }

 private:
  static constexpr int kNoLife = -1;

  [[nodiscard]] int serves(int step) const { return timeline_.steps[step].serves; }
  [[nodiscard]] bool is_repeatable(ValueId value) const {
    return list_.tasks[writers_[value]].repeatable;
  }

  // Accounts for a repeat that reads `value` just before `step`.
  void provide(ValueId value, int fullest, int step, Candidate& candidate) const {
    int life = last_lives_[value];
    while (life != kNoLife && timeline_.blocks[life].first >= step) life = earlier_lives_[life];
    const int last_use = life != kNoLife ? timeline_.blocks[life].last : 0;
    const auto is_this = [&](const Drop& drop) { return drop.value == value; };
    if (last_use >= step || std::any_of(candidate.drops.begin(), candidate.drops.end(), is_this)) {
      return;
    }
    const bool is_small =
        list_.floats[value] * kSmallness <= list_.floats[candidate.drops.front().value];
    if (is_repeatable(value) && (!is_small || was_dropped_[value])) {
      candidate.drops.push_back({value, serves(std::max(last_use, fullest))});
    } else if (last_use < fullest) {
      candidate.freed_floats -= list_.floats[value];
    }
  }

  const TaskList& list_;
  const Timeline& timeline_;
  std::vector<int> writers_;
  std::vector<int> last_lives_;     // by ValueId
  std::vector<int> earlier_lives_;  // by life, the one before it of the same value
  std::vector<bool> was_dropped_;
};

// Appends the cheapest drops of those lives at that step.
void lower_peak(const Appraiser& appraiser, std::span<const Timeline::Life> lives, int fullest,
                int64_t wanted_floats, std::vector<Drop>& drops) {
  std::vector<Candidate> candidates;
  for (const Timeline::Life& life : lives) {
    if (auto candidate = appraiser.appraise(life, fullest))
      candidates.push_back(std::move(*candidate));
  }
  std::ranges::stable_sort(candidates, {}, &Candidate::price);

  for (const Candidate& candidate : candidates) {
    if (candidate.price() > kPriceSpread * candidates.front().price()) break;
    drops.insert(drops.end(), candidate.drops.begin(), candidate.drops.end());
    wanted_floats -= candidate.freed_floats;
    if (wanted_floats <= 0) break;
  }
}

}  // namespace

std::vector<Drop> choose_drops(const TaskList& list, const Timeline& timeline,
                               std::span<const Drop> earlier) {
  const Appraiser appraiser(list, timeline, earlier);
  const auto fullest_in = [&](int first, int end) {
    const auto live = timeline.live.begin();
    return static_cast<int>(std::max_element(live + first, live + end) - live);
  };
  const auto lives_ahead_of = [&](int step) {
    return timeline.lives.begin() + timeline.steps[step].first_life;
  };

  const int steps = static_cast<int>(timeline.steps.size());
  const int top = fullest_in(0, steps);
  const int64_t goal = timeline.live_floats - divide_up(timeline.live_floats, kRoundsPerPeak);
  std::vector<Drop> drops;
  lower_peak(appraiser, timeline.lives, top, timeline.live_floats - goal, drops);
  if (drops.empty()) return drops;

  for (int first = 0; first < steps; first += kStretchSteps) {
    const int fullest = fullest_in(first, std::min(first + kStretchSteps, steps));
    if (std::abs(fullest - top) < kStretchSteps || timeline.live[fullest] <= goal) continue;
    lower_peak(appraiser,
               {lives_ahead_of(std::max(fullest - kStretchSteps, 0)), lives_ahead_of(fullest)},
               fullest, timeline.live[fullest] - goal, drops);
  }
  return drops;
}

}  // namespace hone::core
