#include "runtime/session/initializers.h"

#include <cmath>
#include <random>
#include <vector>

namespace hone::core {
namespace {

constexpr float kUsualSlope = 0.25F;  // of PyTorch's PReLU

float bound_for(const Parameter& parameter, Initializer initializer) {
  Shape shape = parameter.shape;
  if (parameter.start == Purpose::Start::kDrawnTransposed && shape.size() >= 2) {
    shape = {shape.back(), shape[shape.size() - 2]};
  }
  while (shape.size() < 2) shape.insert(shape.begin(), 1);
  const int64_t taps = element_count(std::span(shape).subspan(2));
  const int64_t fans = (initializer == Initializer::kXavier ? shape[0] : 0) + shape[1];
  return std::sqrt((initializer == Initializer::kLinear ? 1.0F : 6.0F) /
                   static_cast<float>(fans * taps));
}

// The standard fixes the output of seed_seq and of the engine, but not that of its distributions.
void draw(std::span<float> values, float bound, const std::string& name, uint64_t seed) {
  std::vector<uint32_t> key = {static_cast<uint32_t>(seed), static_cast<uint32_t>(seed >> 32)};
  for (const char letter : name) key.push_back(static_cast<unsigned char>(letter));
  std::seed_seq seeds(key.begin(), key.end());
  std::mt19937 engine(seeds);
  for (float& value : values) value = bound * (static_cast<float>(engine() >> 8) * 0x1p-23F - 1);
}

}  // namespace

Tensor initial_value(const Parameter& parameter, Initializer initializer, uint64_t seed) {
  std::vector<float> values(element_count(parameter.shape));
  switch (parameter.start) {
    case Purpose::Start::kAsIs:
      fail(ErrorKind::kInternal, '"', parameter.name, "\" has no fresh value");
    case Purpose::Start::kZeros:
      break;
    case Purpose::Start::kOnes:
      values.assign(values.size(), 1);
      break;
    case Purpose::Start::kSlope:
      values.assign(values.size(), kUsualSlope);
      break;
    case Purpose::Start::kDrawn:
    case Purpose::Start::kDrawnTransposed:
      draw(values, bound_for(parameter, initializer), parameter.name, seed);
      break;
  }
  return Tensor::of_floats(parameter.shape, values);
}

}  // namespace hone::core
