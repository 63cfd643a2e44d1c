// The random choices of a mutator. Numbers are mostly small, and otherwise lie at some edge.
#pragma once

#include <array>
#include <cstdint>
#include <iterator>
#include <limits>
#include <random>

namespace hone::fuzz {

class Chance {
 public:
  explicit Chance(uint32_t seed) : random_(seed) {}

  size_t below(size_t end) { return random_() % end; }
  bool one_in(size_t count) { return below(count) == 0; }

  // The items are not empty.
  auto& among(auto& items) { return *std::next(std::begin(items), below(std::size(items))); }

  int64_t extent() {
    static constexpr std::array kExtents = {0, 1, 1, 2, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 32, 48};
    return among(kExtents);
  }

  int64_t integer() {
    if (!one_in(5)) return one_in(3) ? extent() : static_cast<int64_t>(below(9)) - 3;
    static constexpr std::array kPowers = {8, 12, 16, 20, 24, 30, 31, 32, 36, 38, 54, 62, 63};
    const uint64_t edge = (uint64_t{1} << among(kPowers)) - below(2);
    return static_cast<int64_t>(one_in(4) ? -edge : edge);
  }

  float real() {
    using Limits = std::numeric_limits<float>;
    static constexpr std::array kReals = {0.5F,
                                          -0.5F,
                                          1.5F,
                                          1e-3F,
                                          1e-7F,
                                          Limits::denorm_min(),
                                          Limits::max(),
                                          Limits::infinity(),
                                          -Limits::infinity(),
                                          Limits::quiet_NaN()};
    return one_in(2) ? static_cast<float>(integer()) : among(kReals);
  }

 private:
  std::mt19937 random_;
};

}  // namespace hone::fuzz
