// Lines that are adjacent elements, or the channels of a blocked image.
#pragma once

#include <cstdint>

namespace hone::kernels {

// Element i of line r lies at r * line_stride + i / 16 * block_stride + i % 16.
struct Lines {
  int64_t count;
  int64_t length;
  int64_t line_stride;
  int64_t block_stride;
};

}  // namespace hone::kernels
