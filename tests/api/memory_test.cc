// What a session allocates, and the budget.
#include "tests/api/session_fixture.h"
#include "tests/support/faults.h"
#include "tests/support/residual_tower.h"

namespace hone {
namespace {

class Memory : public SessionFixture {
 protected:
  static Session open_tower(uint64_t budget) {
    return open({.memory_budget = budget}, core::residual_tower());
  }
  uint64_t need_of(Session session) const {
    return session.estimate_memory(images.inputs(), images.labels()).total;
  }

  const Samples images = Samples(Shape{4, 3, 8, 8});
};
INSTANTIATE_TEST_SUITE_P(, Memory, every_backend(), backend_name);

TEST_P(Memory, IsNotAllocatedByWarmCallsNorForANewLearningRate) {
  const Samples full(4);
  const Samples last(3);
  Session session = open();
  Outputs outputs;
  const auto epoch = [&] {
    train(session, full);
    train(session, last);
    session.set_learning_rate(session.learning_rate() / 2);
    session.evaluate(full.inputs(), full.labels());
    session.infer(last.inputs(), outputs);
  };
  EXPECT_GT(count_allocations(epoch), 0);
  epoch();
  EXPECT_EQ(count_allocations(epoch), 0);
}

TEST_P(Memory, IsEstimatedFromShapesAloneAtAnySize) {
  Session session = open();
  const auto estimate = [&](int64_t batch) {
    return session.estimate_memory(TensorView(HONE_UINT8, {batch, 1, 6, 6}),
                                   TensorView(HONE_INT64, {batch}));
  };
  const MemoryEstimate small = estimate(8);
  constexpr uint64_t kTrainedBytes = (36 + 4 + 4 + 108 + 3) * sizeof(float);
  EXPECT_GE(small.parameters, kTrainedBytes);
  EXPECT_GE(small.optimizer, 2 * kTrainedBytes);
  EXPECT_EQ(small.total, small.parameters + small.optimizer + small.activations);
  EXPECT_GT(estimate(1'000'000'000).activations, uint64_t{1'000'000'000} * 4 * 36 * sizeof(float));
  EXPECT_EQ(session.estimate_memory(TensorView(HONE_UINT8, {8, 1, 6, 6})).optimizer, 0);
}

TEST_P(Memory, IsSmallerForAFrozenPrefix) {
  EXPECT_LT(need_of(open({.train = {"fc.*"}}, core::residual_tower())), need_of(open_tower(0)) / 2);
}

TEST_P(Memory, BudgetChangesNoBitOfTraining) {
  const uint64_t budget = need_of(open_tower(0)) * 9 / 10;
  EXPECT_LE(need_of(open_tower(budget)), budget);
  Session roomy = open_tower(0);
  Session tight = open_tower(budget);
  for (int step = 0; step < 2; ++step) {
    EXPECT_EQ(train(tight, images), train(roomy, images));
    expect_close(first_output(tight, images.inputs()), first_output(roomy, images.inputs()));
    EXPECT_EQ(state_bytes(tight), state_bytes(roomy));
  }
}

TEST_P(Memory, BudgetThatIsTooSmallIsRefusedWithTheLeastThatWouldDo) {
  const uint64_t least = need_of(open_tower(1));
  for (const uint64_t budget : {uint64_t{1}, least - 1}) {
    Session session = open_tower(budget);
    const std::vector<std::byte> before = state_bytes(session);
    EXPECT_TRUE(is_refused(HONE_OUT_OF_MEMORY, core::text("(", least, " bytes)"),
                           [&] { train(session, images); }));
    EXPECT_EQ(state_bytes(session), before);
  }
  Session session = open_tower(least);
  Session roomy = open_tower(0);
  EXPECT_EQ(train(session, images, 2), train(roomy, images, 2));
}

TEST_P(Memory, IsReleasedWithoutLosingTraining) {
  const Samples samples(4);
  Session session = open();
  Session twin = open();
  for (int step = 0; step < 3; ++step) {
    EXPECT_EQ(train(session, samples), train(twin, samples));
    session.release_memory();
    expect_close(first_output(session, samples.inputs()), first_output(twin, samples.inputs()));
  }
  EXPECT_EQ(state_bytes(session), state_bytes(twin));
}

}  // namespace
}  // namespace hone
