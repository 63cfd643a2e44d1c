#include "transforms/lowering/axis_tracking.h"

#include <algorithm>

namespace hone::core {
namespace {

int64_t elements_ahead(const Shape& shape, int axis) {
  return element_count(std::span(shape).first(axis));
}

}  // namespace

std::optional<int> reshaped_axis(const Shape& from, int axis, const Shape& to) {
  const int64_t ahead = elements_ahead(from, axis);
  for (int i = 0; i < std::ssize(to); ++i) {
    if (to[i] == from[axis] && elements_ahead(to, i) == ahead) return i;
  }
  return std::nullopt;
}

int transposed_axis(std::span<const int> order, int axis) {
  return static_cast<int>(std::find(order.begin(), order.end(), axis) - order.begin());
}

std::vector<BatchAxis> reshaped_batch(const Shape& from, BatchAxis batch, int64_t samples,
                                      const Shape& to) {
  const int64_t ahead = elements_ahead(from, batch.axis) * batch.outer;
  std::vector<BatchAxis> places;
  for (int i = 0; i < std::ssize(to); ++i) {
    const int64_t start = elements_ahead(to, i);
    if (start > 0 && ahead > 0 && ahead % start == 0 && to[i] % (ahead / start * samples) == 0) {
      places.push_back({i, ahead / start});
    }
  }
  return places;
}

}  // namespace hone::core
