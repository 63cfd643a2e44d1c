#include "kernels/thread_pool.h"

#include <gtest/gtest.h>

#include <atomic>
#include <cfloat>
#include <chrono>
#include <latch>
#include <thread>
#include <vector>

#include "kernels/float_mode.h"

namespace hone::kernels {
namespace {

bool flushes_denormals() {
  volatile float smallest_normal = FLT_MIN;
  volatile float half = smallest_normal / 2;
  return half == 0;
}

// Calls `body(thread)` on all of the pool's threads at once. It hangs if one of them stays away.
template <typename Body>
void run_on_every_thread(ThreadPool& pool, const Body& body) {
  std::latch all_have_come(pool.threads());
  pool.run(pool.threads(), [&](int64_t /*task*/, int thread) {
    all_have_come.arrive_and_wait();
    body(thread);
  });
}

TEST(ThreadPool, RunsEachTaskOnceAndHasFinishedOnReturn) {
  for (const int threads : {1, 2, 5}) {
    ThreadPool pool(threads);
    for (int64_t tasks = 0; tasks < 200; ++tasks) {
      std::vector<int> calls(tasks);
      pool.run(tasks, [&](int64_t task, int /*thread*/) { ++calls.at(task); });
      ASSERT_EQ(calls, std::vector<int>(tasks, 1)) << threads << " threads";
    }
  }
}

TEST(ThreadPool, GivesOverlappingCallsDifferentThreadNumbers) {
  ThreadPool pool(4);
  std::vector<int> calls(4);
  run_on_every_thread(pool, [&](int thread) { ++calls.at(thread); });
  EXPECT_EQ(calls, std::vector<int>(4, 1));
}

TEST(ThreadPool, WakesWorkersThatHaveFallenAsleep) {
  ThreadPool pool(3);
  std::atomic<int> calls = 0;
  for (int round = 0; round < 5; ++round) {
    std::this_thread::sleep_for(std::chrono::milliseconds(3));
    run_on_every_thread(pool, [&](int /*thread*/) { ++calls; });
  }
  EXPECT_EQ(calls, 15);
}

TEST(ThreadPool, TakesOverTheShareOfAThreadThatIsHeldUp) {
  ThreadPool pool(2);
  std::latch others_done(9);
  std::vector<int> runners(10);
  pool.run(10, [&](int64_t task, int thread) {
    runners[task] = thread;
    task == 0 ? others_done.wait() : others_done.count_down();
  });
  EXPECT_NE(runners[1], runners[0]);
}

TEST(ThreadPool, RunsALoneTaskOnTheCaller) {
  ThreadPool pool(3);
  std::thread::id runner;
  pool.run(1, [&](int64_t /*task*/, int /*thread*/) { runner = std::this_thread::get_id(); });
  EXPECT_EQ(runner, std::this_thread::get_id());
}

TEST(ThreadPool, WorkersFlushDenormals) {
  ThreadPool pool(3);
  std::vector<int> flushes(3);
  run_on_every_thread(pool, [&](int thread) { flushes[thread] = flushes_denormals() ? 1 : 0; });
  EXPECT_EQ(flushes, (std::vector{0, 1, 1}));
}

TEST(FlushDenormals, RestoresTheCallersMode) {
  {
    const FlushDenormals flush;
    EXPECT_TRUE(flushes_denormals());
  }
  EXPECT_FALSE(flushes_denormals());
}

}  // namespace
}  // namespace hone::kernels
