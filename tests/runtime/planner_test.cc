#include "runtime/planner/planner.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

namespace hone::core {
namespace {

// Each task writes one or two values, and reads recent ones and, now and then, an early one.
TaskList random_tasks(unsigned seed) {
  std::minstd_rand random(seed);
  TaskList list = {.tasks = {{.writes = {0}}}, .floats = {64}};
  for (int index = 1; index < 40; ++index) {
    const size_t known = list.floats.size();
    Task task = {.scratch_floats = static_cast<int64_t>(random() % 3 * 20),
                 .cost = static_cast<double>(1 + random() % 9),
                 .repeatable = random() % 8 != 0};
    task.reads.push_back(static_cast<ValueId>(known - 1 - random() % std::min<size_t>(known, 3)));
    if (random() % 2 == 0) task.reads.push_back(static_cast<ValueId>(random() % known));
    do {
      task.writes.push_back(static_cast<ValueId>(list.floats.size()));
      list.floats.push_back(static_cast<int64_t>(1 + random() % 3000));
    } while (task.writes.size() < 2 && random() % 4 == 0);
    list.tasks.push_back(std::move(task));
  }
  return list;
}

// Task i writes value i. The forward tasks make a chain, and the backward ones read it in reverse.
TaskList training_chain(int layers, int64_t floats) {
  TaskList list = {.tasks = {{.writes = {0}}}};
  for (ValueId value = 1; value <= 2 * layers; ++value) {
    Task task = {.reads = {value - 1}, .writes = {value}, .cost = 1, .repeatable = true};
    if (value > layers) task.reads.push_back(2 * layers - value);
    list.tasks.push_back(std::move(task));
  }
  list.floats.assign(list.tasks.size(), floats);
  return list;
}

int64_t runs_of(const Plan& plan, int task) {
  return std::count_if(plan.steps.begin(), plan.steps.end(),
                       [&](const Plan::Step& step) { return step.task == task; });
}

// Follows a plan in an arena whose floats each name the value that was last written there.
testing::AssertionResult is_sound(const TaskList& list, const Plan& plan) {
  std::vector<ValueId> arena(plan.arena_floats, kNoValue);
  std::vector<int64_t> offsets(list.floats.size());
  const auto holds = [&](ValueId value) {
    const auto first = arena.begin() + offsets[value];
    return std::count(first, first + list.floats[value], value) == list.floats[value];
  };
  const auto write = [&](int64_t offset, int64_t floats, ValueId value) {
    if (offset % 16 != 0 || offset + floats > plan.arena_floats) return false;
    std::fill_n(arena.begin() + offset, floats, value);
    return true;
  };

  int next_task = 0;
  for (const Plan::Step& step : plan.steps) {
    const Task& task = list.tasks[step.task];
    bool sound = step.task == next_task || (step.task < next_task && task.repeatable);
    next_task = std::max(next_task, step.task + 1);
    for (size_t i = 0; i < task.writes.size(); ++i) {
      offsets[task.writes[i]] = step.write_offsets[i];
      sound &= write(step.write_offsets[i], list.floats[task.writes[i]], task.writes[i]);
    }
    sound &= write(step.scratch_offset, task.scratch_floats, kNoValue);
    if (!sound || !std::all_of(task.reads.begin(), task.reads.end(), holds) ||
        !std::all_of(task.writes.begin(), task.writes.end(), holds)) {
      return testing::AssertionFailure() << "at a run of task " << step.task;
    }
  }
  return testing::AssertionResult(next_task == std::ssize(list.tasks));
}

TEST(Planner, KeepsEveryValueIntactUnderAnyLimit) {
  for (unsigned seed = 1; seed <= 20; ++seed) {
    const TaskList list = random_tasks(seed);
    const Plan oracle = plan_without_reuse(list);
    const Plan roomy = plan_arena(list);
    ASSERT_TRUE(is_sound(list, oracle)) << seed;
    ASSERT_TRUE(is_sound(list, roomy)) << seed;
    EXPECT_EQ(roomy.steps.size(), list.tasks.size());
    EXPECT_LT(roomy.arena_floats, oracle.arena_floats / 2);
    for (const int64_t limit : {roomy.arena_floats * 3 / 4, int64_t{0}}) {
      ASSERT_TRUE(is_sound(list, plan_arena(list, limit))) << seed << " within " << limit;
    }
  }
}

TEST(Planner, WastesLittleBeyondWhatIsLiveAtOnce) {
  for (unsigned seed = 1; seed <= 20; ++seed) {
    const TaskList list = random_tasks(seed);
    EXPECT_LE(plan_arena(list).arena_floats, lay_out_timeline(list, {}).live_floats * 5 / 4);
  }
}

TEST(Planner, AnswersALimitThatItCannotMeetWithTheLeastThatItCan) {
  for (unsigned seed = 1; seed <= 10; ++seed) {
    const TaskList list = random_tasks(seed);
    const int64_t least = plan_arena(list, 0).arena_floats;
    EXPECT_EQ(plan_arena(list, least).arena_floats, least);
    EXPECT_EQ(plan_arena(list, least - 1).arena_floats, least);
  }
}

TEST(Planner, RepeatsTheCheapestTaskAndNoMoreThanItMust) {
  TaskList list = training_chain(8, 1024);
  for (Task& task : list.tasks) task.cost = 100;
  list.tasks[3].cost = 1;
  const Plan plan = plan_arena(list, plan_arena(list).arena_floats - 1);
  EXPECT_EQ(runs_of(plan, 3), 2);
  EXPECT_EQ(plan.steps.size(), list.tasks.size() + 1);
}

TEST(Planner, RepeatsANearlyFreeTaskUnaskedOnlyWhereTheArenaIsLarge) {
  const auto runs_of_cheap_task = [](int64_t floats) {
    TaskList list = training_chain(6, floats);
    list.tasks[2].cost = 0.01;
    return runs_of(plan_arena(list), 2);
  };
  EXPECT_EQ(runs_of_cheap_task(1 << 10), 1);
  EXPECT_EQ(runs_of_cheap_task(8 << 20), 2);
  const TaskList dear = training_chain(6, 8 << 20);
  EXPECT_EQ(plan_arena(dear).steps.size(), dear.tasks.size());
}

TEST(Planner, FitsALongChainInAThirdOfItsMemoryForOneMoreForwardPass) {
  constexpr int kLayers = 100;
  const TaskList list = training_chain(kLayers, 16);
  const int64_t limit = plan_arena(list).arena_floats / 3;
  const Plan plan = plan_arena(list, limit);
  EXPECT_TRUE(is_sound(list, plan));
  EXPECT_LE(plan.arena_floats, limit);
  EXPECT_LE(plan.steps.size(), list.tasks.size() + kLayers);
}

TEST(Planner, LowersMorePeaksThanItTakesRounds) {
  constexpr int kPeaks = 600;
  const TaskList one = training_chain(10, 16);
  TaskList list;
  for (int peak = 0; peak < kPeaks; ++peak) {
    const auto first = static_cast<ValueId>(list.floats.size());
    for (Task task : one.tasks) {
      for (ValueId& value : task.reads) value += first;
      for (ValueId& value : task.writes) value += first;
      list.tasks.push_back(std::move(task));
    }
    list.floats.insert(list.floats.end(), one.floats.begin(), one.floats.end());
  }
  const int64_t limit = plan_arena(list).arena_floats - 1;
  const Plan plan = plan_arena(list, limit);
  EXPECT_TRUE(is_sound(list, plan));
  EXPECT_LE(plan.arena_floats, limit);
}

TEST(Placement, KeepsBlocksApartAmongHundredsOfGaps) {
  std::vector<Block> blocks(600);
  for (int i = 0; i < 600; ++i) blocks[i] = {0, i % 2 == 0 ? 3 : 0, 32};
  blocks.insert(blocks.end(), 600, {2, 3, 16});
  const Placement placement = place_blocks(blocks);
  std::vector<int> users(placement.floats);  // in the last step
  for (size_t i = 0; i < blocks.size(); ++i) {
    for (int64_t at = 0; blocks[i].last == 3 && at < blocks[i].floats; ++at) {
      ASSERT_EQ(++users.at(placement.offsets[i] + at), 1);
    }
  }
  EXPECT_LT(placement.floats, place_without_reuse(blocks).floats);
}

TEST(Placement, PrefersMemoryThatWasJustVacated) {
  const std::vector<Block> blocks = {{0, 0, 4096}, {0, 20, 4096}, {0, 9, 4096}, {10, 11, 2048}};
  const Placement placement = place_blocks(blocks);
  EXPECT_EQ(placement.floats, 3 * 4096);
  EXPECT_EQ(placement.offsets[3], placement.offsets[2]);
}

TEST(Placement, PrefersMemoryThatWasJustVacatedAtTheFarEndOfAGap) {
  const std::vector<Block> blocks = {{0, 0, 4096}, {0, 9, 4096}, {10, 11, 2048}};
  const Placement placement = place_blocks(blocks);
  EXPECT_EQ(placement.floats, 2 * 4096);
  EXPECT_GE(placement.offsets[2], placement.offsets[1]);
}

}  // namespace
}  // namespace hone::core
