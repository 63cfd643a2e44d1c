#include "kernels/tiled/passes.h"

#include <algorithm>

#include "kernels/simd/planes.h"
#include "kernels/tiled/grid.h"
#include "kernels/tiled/patch.h"

namespace hone::kernels {
namespace {

// Rows of one block, in a tile that stays in L1 beside what streams by.
constexpr int64_t kTileRows = 128;

class Pass final : public ImageKernel {
 public:
  Pass(int64_t rows, int64_t channels, const Machine& machine)
      : grid_({.rows = rows,
               .blocks = blocks_of(channels),
               .cell_cost = 2 * (kStageCost + kFetchCost),
               .row_cost = kStageCost,
               .block_cost = 8 * kFetchCost},
              machine),
        rows_(std::min(kTileRows, grid_.most_rows())),
        blocks_(kTileRows / rows_),
        tile_(own.add(blocks_, rows_)) {
    name = "pass";
    slots = grid_.slices();
  }

  void run(const Operands& operands, ThreadPool& pool) const override {
    pool.run(grid_.tasks(), [&](int64_t index, int thread) {
      const auto [slice, rows, blocks] = grid_.task(index);
      const Tile tile = {tile_.in(operands.scratch.own(thread))};
      Lookahead none;
      open_slot(operands.sink, slice, blocks.first, blocks.count);
      for (int64_t block = blocks.first; block < blocks.end(); block += blocks_) {
        for (int64_t row = rows.first; row < rows.end(); row += rows_) {
          const Region region = region_of(blocks.from(block, blocks_), rows.from(row, rows_));
          stage(operands.input, region, tile, none);
          unstage(tile, region, operands.sink, slice, none);
        }
      }
    });
  }

 private:
  Grid grid_;
  int64_t rows_;  // of a tile
  int64_t blocks_;
  Area tile_;
};

class SampleSums final : public ImageKernel {
 public:
  SampleSums(int64_t batch, int64_t pixels, int64_t channels, float factor, const Machine& machine)
      : pixels_(pixels),
        factor_(factor),
        grid_({.rows = batch,
               .blocks = blocks_of(channels),
               .cell_cost = static_cast<double>(pixels) * (kStageCost + kFetchCost),
               .row_cost = kStageCost},
              machine),
        tiles_(own.add(2, kTileRows)),
        sums_(own.add(1, grid_.most_rows())) {
    name = "sample sums";
    slots = grid_.slices();
  }

  void run(const Operands& operands, ThreadPool& pool) const override {
    pool.run(grid_.tasks(), [&](int64_t index, int thread) {
      const auto [slice, samples, blocks] = grid_.task(index);
      float* const scratch = operands.scratch.own(thread);
      const Tile sums = {sums_.in(scratch)};
      Lookahead none;
      open_slot(operands.sink, slice, blocks.first, blocks.count);
      for (int64_t block = blocks.first; block < blocks.end(); ++block) {
        fill(0, {.rows = samples.count}, sums);
        for (int64_t i = 0; i < samples.count; ++i) {
          add_sample(operands, block, samples.first + i, tiles_.in(scratch), sums.matrix.at(0, i));
        }
        unstage(sums, region_of({block, 1}, samples), operands.sink, slice, none);
      }
    });
  }

 private:
  void add_sample(const Operands& operands, int64_t block, int64_t sample, Matrix tiles,
                  float* sums) const {
    const bool has_other = operands.other.x.matrix.data != nullptr;
    const Range rows = {sample * pixels_, pixels_};
    Lookahead none;
    for (int64_t row = rows.first; row < rows.end(); row += kTileRows) {
      const Region region = region_of({block, 1}, rows.from(row, kTileRows));
      stage(operands.input, region, {tiles}, none);
      if (has_other) stage(operands.other, region, {tiles.from(1, 0)}, none);
      accumulate(factor_, {.out = sums,
                           .a = tiles.data,
                           .b = has_other ? tiles.at(1, 0) : nullptr,
                           .outer = {region.rows, {0, kBlock, kBlock}},
                           .inner = {kBlock, {1, 1, 1}}});
    }
  }

  int64_t pixels_;
  float factor_;
  Grid grid_;
  Area tiles_;
  Area sums_;
};

}  // namespace

ImageKernelPointer make_pass(int64_t rows, int64_t channels, const Machine& machine) {
  return std::make_unique<Pass>(rows, channels, machine);
}

ImageKernelPointer make_sample_sums(int64_t batch, int64_t pixels, int64_t channels, float factor,
                                    const Machine& machine) {
  return std::make_unique<SampleSums>(batch, pixels, channels, factor, machine);
}

}  // namespace hone::kernels
