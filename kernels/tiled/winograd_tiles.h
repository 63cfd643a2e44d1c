// The way between images and Winograd's points. An output is cut into tiles, numbered in the order
// of memory, and each tile is one row of each of the 36 matrices. Under a dilation, the pixels with
// each remainder are an image of their own.
#pragma once

#include <cstdint>

#include "kernels/simd/winograd_transforms.h"
#include "kernels/tiled/image_kernel.h"
#include "kernels/tiled/walk.h"

namespace hone::kernels {

// By the model of grid.h: to stage and transform one block of a tile, and one row of a filter.
inline constexpr double kTileTransformCost = 400;
inline constexpr double kFilterTransformCost = 300;

// A matrix for each point.
struct Points {
  Matrix first;
  int64_t point_stride;

  [[nodiscard]] Matrix at(int64_t point) const {
    return {first.data + point * point_stride, first.block_stride};
  }
  [[nodiscard]] Points from(int64_t block, int64_t row) const {
    return {first.from(block, row), point_stride};
  }
  // One block's rows.
  [[nodiscard]] Squares<float> squares(int64_t block) const {
    return {first.at(block, 0), point_stride, kWinogradSide * point_stride, kBlock};
  }
};

class PointsArea {
 public:
  PointsArea() = default;
  PointsArea(int64_t blocks, int64_t rows, ScratchPlan& plan)
      : rows_(rows), area_(plan.add(kWinogradPoints, blocks * rows)) {}

  [[nodiscard]] Points in(float* part) const {
    return {{area_.in(part).data, rows_ * kBlock}, area_.block_stride};
  }

 private:
  int64_t rows_ = 0;
  Area area_;
};

class WinogradTiles {
 public:
  // What a thread works with.
  struct Hands {
    float* scratch;  // its own part
    Lookahead lookahead = {};
  };

  WinogradTiles(const ConvShape& shape, Direction direction, ScratchPlan& own);

  [[nodiscard]] int64_t count() const { return batch_ * dilation_.area() * tiles_.area(); }
  [[nodiscard]] int64_t filter_side() const { return filter_side_; }
  [[nodiscard]] int64_t taps() const { return filter_side_ * filter_side_; }
  // The taps of some rows of one block of a filter that has `rows` for each tap.
  template <typename Float>
  Squares<Float> filter_squares(Float* first, int64_t rows) const {
    return {first, rows * kBlock, filter_side_ * rows * kBlock, kBlock};
  }

  // The first tile and block go to, or come from, the points' first row and block.
  void transform_input(const Source& source, Range tiles, Range blocks, const Points& to,
                       Hands& hands) const;
  void transform_output_gradient(const Source& source, Range tiles, Range blocks, const Points& to,
                                 Hands& hands) const;
  void store_output(const Points& from, Range tiles, Range blocks, const Sink& sink, int64_t slot,
                    Hands& hands) const;

  // About the rows of the input and of the output that belong to some tiles.
  [[nodiscard]] Range input_rows(Range tiles) const;
  [[nodiscard]] Range output_rows(Range tiles) const;

 private:
  struct Strip;

  [[nodiscard]] Range rows_of(Range tiles, Point image, int64_t lines) const;
  template <typename Body>
  void for_each_strip(Range tiles, Range blocks, bool is_input, float* scratch,
                      const Body& body) const;
  void transform_image(WinogradTransform kind, const Source& source, Range tiles, Range blocks,
                       const Points& to, Hands& hands) const;

  Walk walk_;
  int64_t batch_;
  int64_t filter_side_;
  int64_t side_;  // of a tile
  Point dilation_;
  Point tiles_;  // of one sample and remainder
  Area staged_;
};

}  // namespace hone::kernels
