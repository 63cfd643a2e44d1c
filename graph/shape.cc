#include "graph/shape.h"

#include <algorithm>
#include <limits>

#include "graph/error.h"

namespace hone::core {

int64_t element_count(std::span<const int64_t> shape) {
  // Leaves room for 8 bytes an element, and for an axis of extent 1 padded to a block.
  constexpr int64_t kLimit = std::numeric_limits<int64_t>::max() / 256;
  int64_t count = 1;
  bool empty = false;
  for (const int64_t extent : shape) {
    if (extent < 0) {
      fail(ErrorKind::kInvalidArgument, "shape ", to_string(shape), " has a negative extent");
    }
    if (int64_t product = 0; __builtin_mul_overflow(count, extent, &product) || product > kLimit) {
      fail(ErrorKind::kInvalidArgument, "shape ", to_string(shape), " has too many elements");
    }
    // An empty tensor still has strides, so its other extents are held to the limit too.
    empty = empty || extent == 0;
    count *= std::max<int64_t>(extent, 1);
  }
  return empty ? 0 : count;
}

std::string to_string(std::span<const int64_t> shape) {
  std::string result = "[";
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (axis > 0) result += ", ";
    result += std::to_string(shape[axis]);
  }
  return result + "]";
}

Shape broadcast(const Shape& a, const Shape& b) {
  const bool a_is_longer = a.size() >= b.size();
  Shape result = a_is_longer ? a : b;
  const Shape& other = a_is_longer ? b : a;
  const size_t leading = result.size() - other.size();
  for (size_t axis = 0; axis < other.size(); ++axis) {
    int64_t& extent = result[leading + axis];
    if (extent == 1) {
      extent = other[axis];
    } else if (other[axis] != 1 && other[axis] != extent) {
      fail(ErrorKind::kInvalidArgument, "shapes ", to_string(a), " and ", to_string(b),
           " do not broadcast");
    }
  }
  return result;
}

}  // namespace hone::core
