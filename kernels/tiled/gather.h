// What the direct convolution and its filter's gradient have in common.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "kernels/tiled/machine.h"
#include "kernels/tiled/walk.h"

namespace hone::kernels {

// Every register tile's rows divide this, so that a tile of so many rows has no short one.
inline constexpr int64_t kRowUnit = 24;

// The rows of a tile of so many floats a row: a small part of L2, but enough to pay for fetching
// the filter. Tiles that fit L1 are no faster, as they fetch shorter runs from memory.
inline int64_t tile_rows(int64_t row_floats, int64_t least, const Machine& machine) {
  const int64_t fitting = machine.l2_floats / 6 / row_floats / kRowUnit * kRowUnit;
  return std::clamp(fitting, least, 8 * kRowUnit);
}

// Stages what each tap reads at some positions: a row for each position, and `blocks` for each tap.
// It is a tile of the im2col matrix, which never exists as a whole. It goes to `to`, unless the
// input is that matrix already.
inline ConstMatrix gather(const Source& source, const Walk& walk, std::span<const Walk::Tap> taps,
                          Range positions, Range blocks, Matrix to, Lookahead& lookahead) {
  if (walk.is_identity && source.is_plain())
    return source.x.matrix.from(blocks.first, positions.first);
  const auto gather_rectangle = [&](const Patch& at, int64_t row) {
    Tile tile = {to.from(0, row), at.count.column};
    for (const Walk::Tap& tap : taps) {
      const Cutout cutout(walk.read_by(at, tap), walk.input, blocks);
      cutout.pad(0, tile);
      cutout.stage(source, tile, lookahead);
      tile.matrix = tile.matrix.from(blocks.count, 0);
    }
  };
  for_each_rectangle(positions, walk.positions, walk.positions.line, gather_rectangle);
  return to;
}

// About the rows of the input that some positions read, and earlier ones did not.
inline Range rows_read(const Walk& walk, Range positions, int64_t batch) {
  Range rows = positions.scaled(batch * walk.positions.area(), batch * walk.input.area());
  rows.first += std::max<int64_t>(walk.highest.line, 0) * walk.input.column;
  return rows.within({0, batch * walk.input.area()});
}

}  // namespace hone::kernels
