#include "runtime/planner/timeline.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace hone::core {
namespace {

constexpr int64_t kCacheLineFloats = 64 / sizeof(float);

class TimelineBuilder {
 public:
  explicit TimelineBuilder(const TaskList& list)
      : list_(list), writers_(find_writers(list)), life_of_(list.floats.size(), kNotInMemory) {}

  // Appends the task, after repeats of those that wrote what it reads and is no longer in memory.
  void run(int index, int serves) {
    const Task& task = list_.tasks[index];
    for (const ValueId value : task.reads) {
      if (life_of_[value] == kNotInMemory) run(writers_[value], serves);
    }
    const int step = static_cast<int>(timeline_.steps.size());
    timeline_.steps.push_back({index, serves, static_cast<int>(timeline_.lives.size())});
    timeline_.cost += task.cost;
    for (const ValueId value : task.reads) {
      timeline_.lives[life_of_[value]].uses.push_back(step);
      timeline_.blocks[life_of_[value]].last = step;
    }
    for (const ValueId value : task.writes) {
      life_of_[value] = static_cast<int>(timeline_.lives.size());
      begin_life(value, step, list_.floats[value]);
    }
    begin_life(kNoValue, step, task.scratch_floats);
  }

  void drop(ValueId value) { life_of_[value] = kNotInMemory; }

  Timeline finish() && {
    std::vector<int64_t>& live = timeline_.live;
    live.resize(timeline_.steps.size() + 1);
    for (const Block& block : timeline_.blocks) {
      live[block.first] += block.floats;
      live[block.last + 1] -= block.floats;
    }
    std::partial_sum(live.begin(), live.end(), live.begin());
    timeline_.live_floats = std::ranges::max(live);
    live.pop_back();
    return std::move(timeline_);
  }

 private:
  static constexpr int kNotInMemory = -1;

  void begin_life(ValueId value, int step, int64_t floats) {
    timeline_.lives.push_back({value, {step}});
    timeline_.blocks.push_back({step, step, round_up(floats, kCacheLineFloats)});
  }

  const TaskList& list_;
  std::vector<int> writers_;
  std::vector<int> life_of_;  // by ValueId
  Timeline timeline_;
};

}  // namespace

std::vector<int> find_writers(const TaskList& list) {
  std::vector<int> writers(list.floats.size());
  for (int index = 0; index < std::ssize(list.tasks); ++index) {
    for (const ValueId value : list.tasks[index].writes) writers[value] = index;
  }
  return writers;
}

Timeline lay_out_timeline(const TaskList& list, std::span<const Drop> drops) {
  std::vector<ValueIds> dropped_after(list.tasks.size());
  for (const Drop& drop : drops) dropped_after[drop.after_task].push_back(drop.value);

  TimelineBuilder builder(list);
  for (int index = 0; index < std::ssize(list.tasks); ++index) {
    builder.run(index, index);
    for (const ValueId value : dropped_after[index]) builder.drop(value);
  }
  return std::move(builder).finish();
}

}  // namespace hone::core
