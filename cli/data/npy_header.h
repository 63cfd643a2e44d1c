// The header of a .npy file, in versions 1 to 3 of the format that numpy.lib.format describes.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "hone/hone.hpp"

namespace hone::cli {

struct NpyHeader {
  hone_type type = HONE_FLOAT32;
  Shape shape;
  bool swapped = false;        // the byte order is not the host's
  bool fortran_order = false;  // the first axis varies fastest
  size_t data_offset = 0;
};

// Refuses anything but an array of plain numbers whose data is all there.
NpyHeader parse_npy_header(std::span<const std::byte> file);

// All that comes before the data of a row-major array in the host's byte order.
std::string format_npy_header(hone_type type, const Shape& shape);

}  // namespace hone::cli
