#include "runtime/planner/choose_drops.h"

#include <algorithm>
#include <optional>

namespace hone::core {
namespace {

// Bounds the work for each candidate, and rules out gradients, which depend on the whole step.
constexpr int kLongestChain = 16;
// What a repeat reads is kept for it where that is this many times smaller than what is dropped.
constexpr int64_t kSmallness = 4;
// A round ends once it has freed this share of the live memory, or at a candidate that is this many
// times dearer than its first. So a graph of many small values needs few rounds too.
constexpr int64_t kRoundsPerPeak = 32;
constexpr double kPriceSpread = 2;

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
        blocks_of_(list.floats.size()),
        was_dropped_(list.floats.size()) {
    for (size_t life = 0; life < timeline.lives.size(); ++life) {
      const ValueId value = timeline.lives[life].value;
      if (value != kNoValue) blocks_of_[value].push_back(timeline.blocks[life]);
    }
    for (const Drop& drop : earlier) was_dropped_[drop.value] = true;
  }

  [[nodiscard]] std::optional<Candidate> appraise(const Timeline::Life& life) const {
    const int fullest = timeline_.fullest_step;
    const auto next_use = std::lower_bound(life.uses.begin(), life.uses.end(), fullest);
    const bool waits = next_use != life.uses.begin() && next_use != life.uses.end() &&
                       serves(*next_use) > serves(fullest);
    if (!waits || !is_repeatable(life.value)) return std::nullopt;

    Candidate candidate = {.drops = {{life.value, serves(fullest)}},
                           .freed_floats = list_.floats[life.value]};
    for (size_t link = 0; link < candidate.drops.size(); ++link) {
      if (link == kLongestChain) return std::nullopt;
      const Task& repeat = list_.tasks[writers_[candidate.drops[link].value]];
      candidate.cost += repeat.cost;
      for (const ValueId value : repeat.reads) provide(value, *next_use, candidate);
    }
    if (candidate.freed_floats <= 0) return std::nullopt;
    return candidate;
  }

 private:
  [[nodiscard]] int serves(int step) const { return timeline_.steps[step].serves; }
  [[nodiscard]] bool is_repeatable(ValueId value) const {
    return list_.tasks[writers_[value]].repeatable;
  }

  // Accounts for a repeat that reads `value` just before `step`.
  void provide(ValueId value, int step, Candidate& candidate) const {
    int last_use = 0;
    for (const Block& block : blocks_of_[value]) {
      if (block.first < step) last_use = block.last;
    }
    const auto is_this = [&](const Drop& drop) { return drop.value == value; };
    if (last_use >= step || std::any_of(candidate.drops.begin(), candidate.drops.end(), is_this)) {
      return;
    }
    const bool is_small =
        list_.floats[value] * kSmallness <= list_.floats[candidate.drops.front().value];
    if (is_repeatable(value) && (!is_small || was_dropped_[value])) {
      candidate.drops.push_back({value, serves(std::max(last_use, timeline_.fullest_step))});
    } else if (last_use < timeline_.fullest_step) {
      candidate.freed_floats -= list_.floats[value];
    }
  }

  const TaskList& list_;
  const Timeline& timeline_;
  std::vector<int> writers_;
  std::vector<std::vector<Block>> blocks_of_;  // by ValueId
  std::vector<bool> was_dropped_;
};

}  // namespace

std::vector<Drop> choose_drops(const TaskList& list, const Timeline& timeline,
                               std::span<const Drop> earlier) {
  const Appraiser appraiser(list, timeline, earlier);
  std::vector<Candidate> candidates;
  for (const Timeline::Life& life : timeline.lives) {
    if (auto candidate = appraiser.appraise(life)) candidates.push_back(std::move(*candidate));
  }
  std::stable_sort(candidates.begin(), candidates.end(),
                   [](const Candidate& a, const Candidate& b) { return a.price() < b.price(); });

  std::vector<Drop> drops;
  int64_t freed = 0;
  for (const Candidate& candidate : candidates) {
    if (candidate.price() > kPriceSpread * candidates.front().price()) break;
    drops.insert(drops.end(), candidate.drops.begin(), candidate.drops.end());
    freed += candidate.freed_floats;
    if (freed * kRoundsPerPeak >= timeline.live_floats) break;
  }
  return drops;
}

}  // namespace hone::core
