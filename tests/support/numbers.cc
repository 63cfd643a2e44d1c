#include "tests/support/numbers.h"

#include <cmath>
#include <vector>

namespace hone::core {
namespace {

Shape index_of(int64_t offset, const Shape& shape) {
  Shape index(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    index[axis] = offset % shape[axis];
    offset /= shape[axis];
  }
  return index;
}

}  // namespace

Tensor uniform_tensor(const Shape& shape, float low, float high, std::minstd_rand& random) {
  std::vector<float> values(element_count(shape));
  std::uniform_real_distribution<float> uniform(low, high);
  for (float& value : values) value = uniform(random);
  return Tensor::of_floats(shape, values);
}

double root_mean_square(const Tensor& tensor) {
  double sum = 0;
  for (const double value : tensor.floats()) sum += value * value;
  return sum == 0 ? 0 : std::sqrt(sum / static_cast<double>(tensor.size()));
}

testing::AssertionResult is_close(const Tensor& actual, const Tensor& expected, double tolerance,
                                  double magnitude) {
  const Shape& shape = expected.shape();
  if (actual.shape() != shape) {
    return testing::AssertionFailure()
           << "the shape is " << to_string(actual.shape()) << ", not " << to_string(shape);
  }
  const std::span<const float> got = actual.floats();
  const std::span<const float> wanted = expected.floats();
  const auto allowed = [&](int64_t i) { return tolerance * (magnitude + std::abs(wanted[i])); };
  std::vector<int64_t> misses;
  for (int64_t i = 0; i < std::ssize(got); ++i) {
    if (!(std::abs(got[i] - wanted[i]) <= allowed(i))) misses.push_back(i);
  }
  if (misses.empty()) return testing::AssertionSuccess();
  const int64_t first = misses.front();
  return testing::AssertionFailure()
         << misses.size() << " elements of " << to_string(shape) << " differ, up to "
         << to_string(index_of(misses.back(), shape)) << ". The first, "
         << to_string(index_of(first, shape)) << ", is " << got[first] << ", not " << wanted[first]
         << " within " << allowed(first);
}

}  // namespace hone::core
