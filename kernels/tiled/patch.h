// Rectangles of an image, and their way into and out of scratch memory.
#pragma once

#include <cstdint>

#include "kernels/simd/staging.h"
#include "kernels/tiled/range.h"

namespace hone::kernels {

struct Point {
  int64_t line = 0;
  int64_t column = 0;

  [[nodiscard]] int64_t area() const { return line * column; }
  bool operator==(const Point&) const = default;
};

// Evenly spaced pixels of one sample. Some may lie outside the image.
struct Patch {
  int64_t sample = 0;
  Point first;
  Point count;
  Point step = {1, 1};
};

// Some blocks of a patch, and the part of it that lies in an image.
class Cutout {
 public:
  Cutout() = default;
  Cutout(const Patch& patch, Point image, Range blocks);

  // What lies inside, in the image and in a tile of the whole patch.
  [[nodiscard]] const Region& region() const { return inside_; }
  [[nodiscard]] Tile part_of(const Tile& tile) const { return part(tile, before_); }

  // Sets what lies outside the image.
  void pad(float value, const Tile& tile) const;
  [[nodiscard]] bool is_padded_like(const Cutout& other) const;
  // These two copy what lies inside.
  void stage(const Source& source, const Tile& to, Lookahead& lookahead) const;
  void unstage(const Tile& from, const Sink& sink, int64_t slot, Lookahead& lookahead) const;

 private:
  [[nodiscard]] Tile part(const Tile& tile, Point first) const;

  Point count_;
  Point before_;  // the lines and columns ahead of the image
  Region inside_;
};

// The indices i below `count` for which first + i * step lies in [0, extent).
Range inside(int64_t first, int64_t count, int64_t step, int64_t extent);

// Some whole rows of some blocks.
inline Region region_of(Range blocks, Range rows) {
  return {.block = blocks.first, .blocks = blocks.count, .row = rows.first, .rows = rows.count};
}

// Cuts consecutive pixels of a batch of images into rectangles of up to `most_lines`, and calls
// `body(patch, pixels before it)` for each.
template <typename Body>
void for_each_rectangle(Range pixels, Point image, int64_t most_lines, const Body& body) {
  for (int64_t pixel = pixels.first; pixel < pixels.end();) {
    const int64_t line = pixel / image.column;
    const Point first = {line % image.line, pixel % image.column};
    const int64_t left = pixels.end() - pixel;
    Point count = {1, std::min(image.column - first.column, left)};
    if (count.column == image.column) {
      count.line = std::min({image.line - first.line, left / image.column, most_lines});
    }
    body(Patch{line / image.line, first, count}, pixel - pixels.first);
    pixel += count.area();
  }
}

// A batch of images, cut into even patches of about so many pixels. They span whole lines where
// they can, since memory delivers long runs fastest, and are numbered in its order.
class Patches {
 public:
  static constexpr int64_t kWholeLine = 128;  // the longest that is never cut

  Patches(int64_t batch, Point image, int64_t pixels, int64_t least_lines = 1);

  [[nodiscard]] int64_t count() const { return batch_ * grid_.area(); }
  [[nodiscard]] Point largest() const { return size_; }
  [[nodiscard]] Patch at(int64_t index) const;
  // A patch's share of the rows that come after its own band of lines, in a matrix of `rows`.
  [[nodiscard]] Range rows_ahead(int64_t index, int64_t rows) const {
    return Range{index + grid_.column, 1}.scaled(count(), rows);
  }

 private:
  int64_t batch_;
  Point image_;
  Point size_;
  Point grid_;
};

}  // namespace hone::kernels
