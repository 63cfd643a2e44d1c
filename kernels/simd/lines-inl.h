// The loops of the kernels that reduce along lines.

#if defined(HONE_KERNELS_SIMD_LINES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef HONE_KERNELS_SIMD_LINES_INL_H_
#undef HONE_KERNELS_SIMD_LINES_INL_H_
#else
#define HONE_KERNELS_SIMD_LINES_INL_H_
#endif

#include <algorithm>

#include "kernels/simd/lines.h"
#include "kernels/simd/lookahead.h"
#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hone::kernels::HWY_NAMESPACE {

// Lines are taken so many at a time, block by block, so that an image is read in runs.
inline constexpr int64_t kTileLines = 16;

using ByLine = std::array<Vector, kTileLines>;

HWY_INLINE ByLine all_lines(Vector value) {
  ByLine values;
  values.fill(value);
  return values;
}

// Calls `visit(line, offset, count)` for each vector of the tile's lines.
template <typename Visit>
HWY_INLINE void for_each_vector(const Lines& tile, const Visit& visit) {
  const int64_t whole = tile.length / kBlock;
  for (int64_t block = 0; block < whole; ++block) {
    for (int64_t line = 0; line < tile.count; ++line) {
      const int64_t first = block * tile.block_stride + line * tile.line_stride;
      for (int64_t i = 0; i < kBlock; i += kLanes) visit(line, first + i, kLanes);
    }
  }
  const int64_t rest = tile.length % kBlock;
  for (int64_t line = 0; line < tile.count; ++line) {
    const int64_t first = whole * tile.block_stride + line * tile.line_stride;
    for (int64_t i = 0; i < rest; i += kLanes) visit(line, first + i, rest - i);
  }
}

// Prefetches the same place a few tiles on.
HWY_INLINE void fetch_later(const Lines& tile, const float* place) {
  Lookahead::Cursor::from(place, 3 * kTileLines * tile.line_stride).fetch();
}

// Calls `visit(tile, first line, its offset)`.
template <typename Visit>
HWY_INLINE void for_each_tile(const Lines& lines, const Visit& visit) {
  for (int64_t first = 0; first < lines.count; first += kTileLines) {
    Lines tile = lines;
    tile.count = std::min(kTileLines, lines.count - first);
    visit(tile, first, first * lines.line_stride);
  }
}

}  // namespace hone::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
