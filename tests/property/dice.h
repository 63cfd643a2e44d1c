// Random choices that depend on the seed alone, whatever the standard library. A call's arguments
// are evaluated in any order, so at most one of them may throw the dice.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <vector>

namespace hone::property {

class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  uint64_t bits() { return engine_(); }
  // Both ends included.
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(engine_() % static_cast<uint64_t>(high - low + 1));
  }
  bool one_in(int64_t count) { return between(1, count) == 1; }
  float real(float low, float high) {
    return low + (high - low) * static_cast<float>(engine_() >> 40) * 0x1p-24F;
  }

  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }
  int64_t pick(std::initializer_list<int64_t> choices) { return pick<int64_t>(choices); }
  template <typename T>
  T pick(const std::vector<T>& choices) {
    return choices[between(0, std::ssize(choices) - 1)];
  }

  // Each row is as likely as its `odds` say.
  template <typename Table>
  const auto& pick_by_odds(const Table& table) {
    int64_t total = 0;
    for (const auto& row : table) total += row.odds;
    auto row = std::begin(table);
    for (int64_t rest = between(1, total); rest > row->odds; ++row) rest -= row->odds;
    return *row;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace hone::property
