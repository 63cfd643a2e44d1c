// What a session allocates, the budget, and running out.
#include <functional>

#include "tests/api/allocations.h"
#include "tests/api/session_fixture.h"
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

// Runs out of memory after no allocation, after one, and so on, until the call succeeds.
void fail_each_allocation(const std::function<hone_status()>& call,
                          const std::function<void()>& after_failure) {
  for (int64_t allowed = 0;; allowed += 1 + allowed / 128) {
    hone_status status = HONE_OK;
    limit_allocations(allowed, [&] { status = call(); });
    if (status == HONE_OK) {
      EXPECT_GT(allowed, 0);
      return;
    }
    ASSERT_EQ(status, HONE_OUT_OF_MEMORY) << hone_last_error() << " after " << allowed;
    after_failure();
  }
}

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

TEST_P(Memory, RunningOutInAStepChangesNothing) {
  const Samples samples(2);
  const TensorView inputs = samples.inputs();
  const TensorView labels = samples.labels();
  Session session = open();
  Session twin = open();
  session.infer(inputs);  // so that training may have to move the weights
  fail_each_allocation(
      [&] {
        return hone_train_step(session.handle(), Tensors(inputs).data(), 1, Tensors(labels).data(),
                               1, nullptr);
      },
      [&] { ASSERT_EQ(session.step_count(), 0); });
  train(twin, samples);
  EXPECT_EQ(state_bytes(session), state_bytes(twin));
}

TEST_P(Memory, RunningOutWithACheckpointChangesNeitherTheFileNorTheSession) {
  const Samples samples(2);
  const std::string path = folder / "checkpoint";
  Session session = open({.optimizer = Sgd{0.1F}});
  session.save_checkpoint(path);
  const std::vector<std::byte> old_file = core::read_file(path);
  train(session, samples);
  fail_each_allocation([&] { return hone_save_checkpoint(session.handle(), path.c_str()); },
                       [&] { ASSERT_EQ(core::read_file(path), old_file); });

  const std::vector<float> saved = first_output(session, samples.inputs());
  train(session, samples);
  const std::vector<float> latest = first_output(session, samples.inputs());
  fail_each_allocation([&] { return hone_load_checkpoint(session.handle(), path.c_str()); },
                       [&] { ASSERT_EQ(first_output(session, samples.inputs()), latest); });
  EXPECT_EQ(first_output(session, samples.inputs()), saved);
}

TEST_P(Memory, RunningOutWhileOpeningOrExportingIsAnError) {
  const std::vector<std::byte> file = core::serialize_onnx(core::small_classifier());
  const std::string path = folder / "out.onnx";
  const Options options = {.backend = GetParam(), .threads = 2};
  const detail::COptions converted(options);
  hone_session* session = nullptr;
  fail_each_allocation(
      [&] { return hone_open_memory(file.data(), file.size(), converted.get(), &session); },
      [&] { ASSERT_EQ(session, nullptr); });
  fail_each_allocation([&] { return hone_export(session, path.c_str(), 0); },
                       [&] { ASSERT_TRUE(std::filesystem::is_empty(folder.path())); });
  hone_close(session);
}

}  // namespace
}  // namespace hone
