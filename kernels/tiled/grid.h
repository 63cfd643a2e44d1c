// How a kernel's work is cut into tasks: slices of its rows, times groups of its blocks of columns.
//
// The cut follows from the shape and the machine alone, never from timing, so that results repeat.
// Tasks are numbered slice by slice. In every kernel a thread therefore starts on the same samples,
// and finds in its own cache what it wrote in the launch before.
#pragma once

#include <cstdint>
#include <limits>

#include "kernels/tiled/machine.h"
#include "kernels/tiled/range.h"

namespace hone::kernels {

// The cost models count in multiply-adds of one block. These are for one row of one block.
inline constexpr double kStageCost = 4;
inline constexpr double kTransposeCost = 8;
inline constexpr double kFetchCost = 8;  // from beyond the core's own caches

struct Work {
  int64_t rows = 1;  // or whatever else is sliced
  int64_t blocks = 1;
  double cell_cost = 1;                                       // of one row of one block
  double row_cost = 0;                                        // of one row, again in each group
  double block_cost = 0;                                      // of one block, again in each slice
  int64_t most_blocks = std::numeric_limits<int64_t>::max();  // in a group
};

struct Task {
  int64_t slice;
  Range rows;
  Range blocks;
};

class Grid {
 public:
  Grid() = default;
  // The cut that finishes soonest.
  Grid(const Work& work, const Machine& machine);

  [[nodiscard]] int64_t slices() const { return slices_; }
  [[nodiscard]] int64_t tasks() const { return slices_ * groups_; }
  [[nodiscard]] int64_t most_rows() const { return divide_up(rows_, slices_); }
  [[nodiscard]] int64_t most_blocks() const { return divide_up(blocks_, groups_); }
  // Until the last thread is done.
  [[nodiscard]] double cost() const { return cost_; }

  [[nodiscard]] Task task(int64_t index) const {
    const int64_t slice = index / groups_;
    return {slice, Range{0, rows_}.part(slice, slices_),
            Range{0, blocks_}.part(index % groups_, groups_)};
  }

 private:
  int64_t rows_ = 1;
  int64_t blocks_ = 1;
  int64_t slices_ = 1;
  int64_t groups_ = 1;
  double cost_ = std::numeric_limits<double>::infinity();
};

}  // namespace hone::kernels
