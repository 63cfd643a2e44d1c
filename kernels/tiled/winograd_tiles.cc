#include "kernels/tiled/winograd_tiles.h"

#include <algorithm>

namespace hone::kernels {
namespace {

// A strip has up to so many columns of outputs, or fewer of several blocks, and takes 24 KiB.
constexpr int64_t kStripColumns = 56;
constexpr int64_t kStripRows = kWinogradSide * (kStripColumns + 4) + 4;

}  // namespace

// Some neighbouring tiles of one line, in some blocks, and their place in scratch memory.
struct WinogradTiles::Strip {
  Cutout cutout;
  Tile tile;
  int64_t side;
  int64_t tiles;
  int64_t row;   // in the points
  Range blocks;  // in the points

  [[nodiscard]] Squares<float> squares(int64_t block) const {
    return {tile.matrix.at(block, 0), kBlock, tile.line_step * kBlock, side * kBlock};
  }
};

WinogradTiles::WinogradTiles(const ConvShape& shape, Direction direction, ScratchPlan& own)
    : walk_(shape, direction),
      batch_(shape.batch),
      filter_side_(shape.height.size),
      side_(winograd_tile(filter_side_)),
      dilation_{shape.height.dilation, shape.width.dilation},
      tiles_{divide_up(walk_.output.line, side_ * dilation_.line),
             divide_up(walk_.output.column, side_ * dilation_.column)},
      staged_(own.add(1, kStripRows)) {}

template <typename Body>
void WinogradTiles::for_each_strip(Range tiles, Range blocks, bool is_input, float* scratch,
                                   const Body& body) const {
  for_each_rectangle(tiles, tiles_, 1, [&](const Patch& line, int64_t row) {
    const int64_t step = even_size(line.count.column, kStripColumns / side_);
    const int64_t remainder = line.sample % dilation_.area();
    for (int64_t done = 0; done < line.count.column; done += step) {
      const int64_t count = std::min(step, line.count.column - done);
      const int64_t halo = is_input ? filter_side_ - 1 : 0;
      Point first = is_input ? walk_.lowest : Point{};
      first.line += line.first.line * side_ * dilation_.line + remainder / dilation_.column;
      first.column +=
          (line.first.column + done) * side_ * dilation_.column + remainder % dilation_.column;
      const Patch patch = {
          line.sample / dilation_.area(), first, {side_ + halo, count * side_ + halo}, dilation_};
      const Tile tile = {{staged_.in(scratch).data, patch.count.area() * kBlock},
                         patch.count.column};
      const int64_t block_step = kStripRows / patch.count.area();
      for (int64_t block = blocks.first; block < blocks.end(); block += block_step) {
        const Range some = blocks.from(block, block_step);
        body(Strip{Cutout(patch, is_input ? walk_.input : walk_.output, some),
                   tile,
                   side_,
                   count,
                   row + done,
                   {block - blocks.first, some.count}});
      }
    }
  });
}

void WinogradTiles::transform_image(WinogradTransform kind, const Source& source, Range tiles,
                                    Range blocks, const Points& to, Hands& hands) const {
  const bool is_input = kind == WinogradTransform::kInput;
  for_each_strip(tiles, blocks, is_input, hands.scratch, [&](const Strip& strip) {
    if (strip.blocks.first == 0) strip.cutout.pad(0, strip.tile);
    strip.cutout.stage(source, strip.tile, hands.lookahead);
    const Points points = to.from(strip.blocks.first, strip.row);
    for (int64_t block = 0; block < strip.blocks.count; ++block) {
      transform(kind, filter_side_, strip.squares(block), points.squares(block), strip.tiles,
                hands.lookahead);
    }
  });
}

void WinogradTiles::transform_input(const Source& source, Range tiles, Range blocks,
                                    const Points& to, Hands& hands) const {
  transform_image(WinogradTransform::kInput, source, tiles, blocks, to, hands);
}

void WinogradTiles::transform_output_gradient(const Source& source, Range tiles, Range blocks,
                                              const Points& to, Hands& hands) const {
  transform_image(WinogradTransform::kOutputGradient, source, tiles, blocks, to, hands);
}

void WinogradTiles::store_output(const Points& from, Range tiles, Range blocks, const Sink& sink,
                                 int64_t slot, Hands& hands) const {
  for_each_strip(tiles, blocks, false, hands.scratch, [&](const Strip& strip) {
    const Points points = from.from(strip.blocks.first, strip.row);
    for (int64_t block = 0; block < strip.blocks.count; ++block) {
      transform(WinogradTransform::kOutput, filter_side_, points.squares(block),
                strip.squares(block), strip.tiles, hands.lookahead);
    }
    strip.cutout.unstage(strip.tile, sink, slot, hands.lookahead);
  });
}

// The whole lines from the first tile's to the last one's, moved down by `lines`. Dilated tiles
// are spread over their sample, and get a share of it.
Range WinogradTiles::rows_of(Range tiles, Point image, int64_t lines) const {
  if (dilation_.area() > 1) return tiles.scaled(count(), batch_ * image.area());
  const auto start = [&](int64_t tile_line) {
    const int64_t line = std::min(tile_line % tiles_.line * side_ + lines, image.line);
    return (tile_line / tiles_.line * image.line + line) * image.column;
  };
  const int64_t first = start(tiles.first / tiles_.column);
  const int64_t end = tiles.count > 0 ? start(divide_up(tiles.end(), tiles_.column)) : first;
  return Range{first, end - first}.within({0, batch_ * image.area()});
}

Range WinogradTiles::input_rows(Range tiles) const {
  return rows_of(tiles, walk_.input, kWinogradSide + walk_.lowest.line - side_);
}

Range WinogradTiles::output_rows(Range tiles) const { return rows_of(tiles, walk_.output, 0); }

}  // namespace hone::kernels
