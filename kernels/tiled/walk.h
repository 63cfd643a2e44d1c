// A sliding window, or its data gradient, as one thing: at each position of a grid, each phase sums
// some taps of the input into one output.
//
// Forward, there is one phase, and positions lie a stride apart in the input. Backward, they lie a
// stride apart in the output, and each pixel in between is a phase with the taps that reach it. So
// no gradient multiplies by zeros, and no two positions add to the same pixel.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/tiled/patch.h"
#include "kernels/window.h"

namespace hone::kernels {

enum class Direction { kForward, kBackward };

struct Walk {
  struct Tap {
    Point offset;   // in the input
    int64_t index;  // in the filter
  };
  struct Phase {
    Point offset;  // in the output
    std::vector<Tap> taps;
  };

  Walk(const ConvShape& shape, Direction direction);

  // What one tap reads, and what one phase writes, at some positions.
  [[nodiscard]] Patch read_by(const Patch& at, const Tap& tap) const;
  [[nodiscard]] Patch written_by(const Patch& at, const Phase& phase) const;
  // The same for all taps and all phases, with every pixel in between.
  [[nodiscard]] Patch all_read(const Patch& at) const;
  [[nodiscard]] Patch all_written(const Patch& at) const;

  bool is_identity;  // each position reads and writes its own pixel
  Point input;       // these three are the extents of one sample
  Point output;
  Point positions;
  Point input_step = {1, 1};
  Point output_step = {1, 1};
  Point lowest;  // of the taps' offsets
  Point highest;
  std::vector<Phase> phases;
};

}  // namespace hone::kernels
