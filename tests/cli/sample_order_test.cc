#include "cli/data/sample_order.h"

#include <gmock/gmock.h>

namespace hone::cli {
namespace {

std::vector<int64_t> samples_of_steps(SampleOrder order, int64_t first, int64_t count) {
  std::vector<int64_t> samples;
  for (int64_t done = first; done < first + count; ++done) {
    const auto batch = order.batch_after(done);
    samples.insert(samples.end(), batch.begin(), batch.end());
  }
  return samples;
}

TEST(SampleOrder, EndsEachEpochWithAShortBatch) {
  const SampleOrder order(5, 2, std::nullopt);
  EXPECT_EQ(order.steps_per_epoch(), 3);
  EXPECT_THAT(samples_of_steps(order, 1, 3), testing::ElementsAre(2, 3, 4, 0, 1));
}

TEST(SampleOrder, TakesEachSampleOnceInAnOrderOfItsSeedAndEpoch) {
  const auto epoch = [](uint64_t seed, int64_t index) {
    return samples_of_steps(SampleOrder(50, 8, seed), 7 * index, 7);
  };
  const auto unshuffled = samples_of_steps(SampleOrder(50, 50, std::nullopt), 0, 1);
  EXPECT_THAT(epoch(1, 0), testing::WhenSorted(unshuffled));
  EXPECT_NE(epoch(1, 0), unshuffled);
  EXPECT_NE(epoch(1, 0), epoch(1, 1));
  EXPECT_NE(epoch(1, 1), epoch(2, 0));
  EXPECT_NE(epoch(1, 0), epoch(1 + (uint64_t{1} << 32), 0));
}

TEST(SampleOrder, DoesNotDependOnTheStepsAskedForBefore) {
  const SampleOrder order(12, 4, 9);
  const auto all = samples_of_steps(order, 0, 9);
  EXPECT_EQ(samples_of_steps(order, 7, 2), std::vector(all.end() - 8, all.end()));
}

}  // namespace
}  // namespace hone::cli
