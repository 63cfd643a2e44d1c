#include "kernels/tiled/patch.h"

#include <algorithm>

namespace hone::kernels {

Range inside(int64_t first, int64_t count, int64_t step, int64_t extent) {
  const int64_t before = first >= 0 ? 0 : std::min(divide_up(-first, step), count);
  const int64_t end = first + (count - 1) * step < extent
                          ? count
                          : divide_up(std::max<int64_t>(extent - first, 0), step);
  return {before, std::max<int64_t>(end - before, 0)};
}

Cutout::Cutout(const Patch& patch, Point image, Range blocks) : count_(patch.count) {
  const Range lines = inside(patch.first.line, count_.line, patch.step.line, image.line);
  const Range columns = inside(patch.first.column, count_.column, patch.step.column, image.column);
  before_ = {lines.first, columns.first};
  const int64_t line = patch.sample * image.line + patch.first.line + lines.first * patch.step.line;
  inside_ = {.block = blocks.first,
             .blocks = blocks.count,
             .row = line * image.column + patch.first.column + columns.first * patch.step.column,
             .rows = columns.count,
             .row_step = patch.step.column,
             .lines = lines.count,
             .line_step = patch.step.line * image.column};
}

Tile Cutout::part(const Tile& tile, Point first) const {
  return {tile.matrix.from(0, first.line * tile.line_step + first.column), tile.line_step};
}

void Cutout::pad(float value, const Tile& tile) const {
  const auto set = [&](Point first, Point count) {
    if (count.area() == 0) return;
    fill(value, {.blocks = inside_.blocks, .rows = count.column, .lines = count.line},
         part(tile, first));
  };
  const Point end = {before_.line + inside_.lines, before_.column + inside_.rows};
  set({0, 0}, {before_.line, count_.column});
  set({before_.line, 0}, {inside_.lines, before_.column});
  set({before_.line, end.column}, {inside_.lines, count_.column - end.column});
  set({end.line, 0}, {count_.line - end.line, count_.column});
}

bool Cutout::is_padded_like(const Cutout& other) const {
  return count_ == other.count_ && before_ == other.before_ &&
         inside_.lines == other.inside_.lines && inside_.rows == other.inside_.rows &&
         inside_.blocks <= other.inside_.blocks;
}

void Cutout::stage(const Source& source, const Tile& to, Lookahead& lookahead) const {
  kernels::stage(source, inside_, part_of(to), lookahead);
}

void Cutout::unstage(const Tile& from, const Sink& sink, int64_t slot, Lookahead& lookahead) const {
  kernels::unstage(part_of(from), inside_, sink, slot, lookahead);
}

Patches::Patches(int64_t batch, Point image, int64_t pixels, int64_t least_lines)
    : batch_(batch), image_(image) {
  size_.column = even_size(image.column, std::max(kWholeLine, pixels / image.line));
  size_.line = even_size(image.line, std::max(least_lines, pixels / size_.column));
  grid_ = {divide_up(image.line, size_.line), divide_up(image.column, size_.column)};
}

Patch Patches::at(int64_t index) const {
  const int64_t band = index / grid_.column;
  const Point first = {band % grid_.line * size_.line, index % grid_.column * size_.column};
  return {band / grid_.line,
          first,
          {std::min(size_.line, image_.line - first.line),
           std::min(size_.column, image_.column - first.column)}};
}

}  // namespace hone::kernels
