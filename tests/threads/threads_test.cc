// Sessions, and calls on one session, from several threads at once.
#include <future>
#include <thread>

#include "tests/api/session_fixture.h"
#include "tests/support/residual_tower.h"

namespace hone {
namespace {

class Threads : public SessionFixture {
 protected:
  static Session open_tower(uint64_t budget = 0) {
    return open({.optimizer = Sgd{0.01F, 0.9F}, .memory_budget = budget}, core::residual_tower());
  }

  // Trains until the session is cancelled.
  std::future<void> start_worker(Session& session) const {
    return std::async(std::launch::async, [&] {
      EXPECT_TRUE(
          is_refused(HONE_CANCELLED, "cancelled", [&] { train(session, batch, kMostSteps); }));
    });
  }

  static constexpr int kMostSteps = 100'000;
  const Samples batch = Samples(Shape{8, 3, 8, 8});
  const Samples photo = Samples(Shape{1, 3, 8, 8});
};
INSTANTIATE_TEST_SUITE_P(, Threads, every_backend(), backend_name);

TEST_P(Threads, SeparateSessionsGiveTheBitsThatEachGivesAlone) {
  const auto work = [&] {
    Session session = open_tower();
    train(session, batch, 3);
    return session.checkpoint_bytes();
  };
  auto first = std::async(std::launch::async, work);
  auto second = std::async(std::launch::async, work);
  const std::vector<std::byte> together = first.get();
  EXPECT_EQ(second.get(), together);
  EXPECT_EQ(work(), together);
}

TEST_P(Threads, StepsFromTwoThreadsAllCount) {
  Session session = open_tower();
  auto other = std::async(std::launch::async, [&] { train(session, batch, 3); });
  train(session, batch, 3);
  other.get();
  Session twin = open_tower();
  train(twin, batch, 6);
  EXPECT_EQ(session.checkpoint_bytes(), twin.checkpoint_bytes());
}

TEST_P(Threads, CancellingLeavesTheLastWholeStepAndInferenceRunning) {
  Session session = open_tower();
  auto worker = start_worker(session);
  while (session.step_count() < 2) std::this_thread::yield();
  session.set_cancelled(true);
  worker.get();
  EXPECT_TRUE(
      is_refused(HONE_CANCELLED, "", [&] { session.evaluate(batch.inputs(), batch.labels()); }));

  Session twin = open_tower();
  train(twin, batch, static_cast<int>(session.step_count()));
  EXPECT_EQ(session.checkpoint_bytes(), twin.checkpoint_bytes());
  EXPECT_EQ(first_output(session, photo.inputs()), first_output(twin, photo.inputs()));
  session.set_cancelled(false);
  EXPECT_EQ(train(session, batch), train(twin, batch));
}

// If each inference had to wait for a step, no three would see the same weights.
TEST_P(Threads, InferenceRunsDuringAStepAndSeesOnlyWholeOnes) {
  Session session = open_tower();
  train(session, batch);
  std::vector<std::vector<float>> seen = {first_output(session, photo.inputs())};
  auto worker = start_worker(session);
  for (int repeats = 0; seen.size() < 4 || repeats < 2;) {
    const std::vector<float> scores = first_output(session, photo.inputs());
    repeats = scores == seen.back() ? repeats + 1 : 0;
    if (repeats == 0) seen.push_back(scores);
  }
  session.set_cancelled(true);
  worker.get();

  Session twin = open_tower();
  auto next = seen.begin();
  while (twin.step_count() < session.step_count() && next != seen.end()) {
    train(twin, batch);
    if (first_output(twin, photo.inputs()) == *next) ++next;
  }
  EXPECT_EQ(next, seen.end());
}

TEST_P(Threads, EveryOtherCallTakesItsTurnWithOrWithoutABudget) {
  const uint64_t need = open_tower().estimate_memory(batch.inputs(), batch.labels()).total;
  for (const uint64_t budget : {uint64_t{0}, need}) {
    Session session = open_tower(budget);
    auto worker = start_worker(session);
    auto viewer = std::async(std::launch::async, [&] {
      for (int64_t i = 0; i < 12; ++i) session.infer(batch.inputs().batch(0, 1 + i % 2));
    });
    for (int round = 0; round < 2; ++round) {
      session.evaluate(photo.inputs(), photo.labels());
      session.set_values(session.values());
      session.roll_back(session.snapshot());
      session.load_checkpoint(session.checkpoint_bytes());
      session.replace_head({.classes = 6 + round, .keep_rows = true});
      session.release_memory();
    }
    viewer.get();
    session.set_cancelled(true);
    worker.get();
    EXPECT_EQ(first_output(session, photo.inputs()).size(), 7);
  }
}

}  // namespace
}  // namespace hone
