// A grouped convolution as kernels on whole blocks see it. A band is the fewest neighbouring groups
// whose inputs and outputs both end at a block's edge, and the last band takes what is left. Within
// a band the filter is dense.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "kernels/tiled/range.h"
#include "kernels/window.h"

namespace hone::kernels {

// One side of one band.
struct BandSide {
  Range blocks;
  int64_t channels;
};

// One side of all bands.
struct Bands {
  int64_t channels;
  int64_t width;  // of each band but the last

  [[nodiscard]] int64_t band_of(int64_t block) const { return block / blocks_of(width); }
  [[nodiscard]] BandSide at(int64_t band) const {
    const int64_t count = std::min(width, channels - band * width);
    return {{band * blocks_of(width), blocks_of(count)}, count};
  }
  // Calls `body(band, blocks)` with the part of `blocks` in each band.
  template <typename Body>
  void split(Range blocks, const Body& body) const {
    for (int64_t band = band_of(blocks.first); band <= band_of(blocks.end() - 1); ++band) {
      body(band, blocks.within(at(band).blocks));
    }
  }
};

inline int64_t groups_in_band(const ConvShape& shape) {
  const int64_t common = std::gcd(kBlock, std::gcd(shape.group_inputs(), shape.group_outputs()));
  return std::min(shape.groups, kBlock / common);
}

inline Bands input_bands(const ConvShape& shape) {
  return {shape.input_channels, shape.group_inputs() * groups_in_band(shape)};
}

inline Bands output_bands(const ConvShape& shape) {
  return {shape.output_channels, shape.group_outputs() * groups_in_band(shape)};
}

}  // namespace hone::kernels
