#include <gtest/gtest.h>

#include <vector>

#include "kernels/tiled/convolution.h"
#include "kernels/tiled/grid.h"

namespace hone::kernels {
namespace {

Machine phone(int threads) {
  return {.threads = threads, .l1_floats = 16 << 10, .l2_floats = 128 << 10};
}

ConvShape square_conv(int64_t batch, int64_t channels, int64_t side, int64_t size,
                      int64_t groups = 1) {
  const WindowAxis axis = {.input = side, .output = side, .size = size, .pad = size / 2};
  return {batch, channels, channels, groups, axis, axis};
}

TEST(Grid, CoversEachCellOnce) {
  const Work work = {
      .rows = 101, .blocks = 7, .cell_cost = 5000, .block_cost = 20000, .most_blocks = 3};
  const Grid grid(work, phone(8));
  std::vector<int> visits(work.rows * work.blocks);
  for (int64_t index = 0; index < grid.tasks(); ++index) {
    const auto [slice, rows, blocks] = grid.task(index);
    EXPECT_LE(blocks.count, work.most_blocks);
    for (int64_t row = rows.first; row < rows.end(); ++row) {
      for (int64_t block = blocks.first; block < blocks.end(); ++block) {
        ++visits[row * work.blocks + block];
      }
    }
  }
  EXPECT_EQ(visits, std::vector<int>(visits.size(), 1));
}

TEST(Grid, KeepsTinyWorkOnOneThread) {
  EXPECT_EQ(Grid({.rows = 32, .blocks = 2, .cell_cost = 20}, phone(8)).tasks(), 1);
}

TEST(Grid, LeavesFastCoresSomethingToTakeFromSlowOnes) {
  EXPECT_GE(
      Grid({.rows = 3136, .blocks = 9, .cell_cost = 100, .block_cost = 800}, phone(8)).tasks(), 24);
}

TEST(Convolution, SharesOneSampleAmongEightThreads) {
  for (const ConvShape& shape :
       {square_conv(1, 64, 56, 3), square_conv(1, 512, 7, 3), square_conv(1, 384, 14, 1)}) {
    for (const Results results :
         {Results::kOutput, Results::kDataGradient, Results::kFilterGradient}) {
      EXPECT_LT(make_convolution(shape, results, phone(8))->cost,
                make_convolution(shape, results, phone(1))->cost / 5)
          << shape.input_channels << " channels, results " << static_cast<int>(results);
    }
  }
}

TEST(Convolution, TakesWinogradOnlyWhereItsTransformsPay) {
  const auto algorithm = [](const ConvShape& shape) {
    return make_convolution(shape, Results::kOutput, phone(1))->name;
  };
  EXPECT_EQ(algorithm(square_conv(8, 64, 28, 3)), "winograd");
  EXPECT_EQ(algorithm(square_conv(1, 512, 2, 3)), "direct");
  EXPECT_EQ(algorithm(square_conv(8, 64, 28, 3, 64)), "depthwise");
}

}  // namespace
}  // namespace hone::kernels
