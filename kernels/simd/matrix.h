// The form in which the tuned kernels see an image or a filter: a matrix whose rows are pixels and
// whose columns are channels, in blocks of 16 columns.
//
// The last block is padded to 16 in memory, so no kernel has a tail of channels. What the padding
// holds is unspecified: it flows only into other padding.
#pragma once

#include <cstdint>

namespace hone::kernels {

inline constexpr int64_t kBlock = 16;  // floats: one cache line, and one to four vectors

constexpr int64_t divide_up(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr int64_t blocks_of(int64_t columns) { return divide_up(columns, kBlock); }

template <typename Float>
struct BlockedMatrix {
  Float* data = nullptr;
  int64_t block_stride = 0;  // the rows of a block are adjacent

  [[nodiscard]] Float* at(int64_t block, int64_t row) const {
    return data + block * block_stride + row * kBlock;
  }
  // The part that starts there.
  [[nodiscard]] BlockedMatrix from(int64_t block, int64_t row) const {
    return {at(block, row), block_stride};
  }
  // NOLINTNEXTLINE(google-explicit-constructor): as float* becomes const float*
  operator BlockedMatrix<const Float>() const { return {data, block_stride}; }
};

using Matrix = BlockedMatrix<float>;
using ConstMatrix = BlockedMatrix<const float>;

// The block stride for a scratch matrix: an odd number of cache lines, which spreads the blocks
// over the cache's sets.
constexpr int64_t scratch_stride(int64_t rows) { return (rows | 1) * kBlock; }

}  // namespace hone::kernels
