#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <limits>

namespace hone::core {

// The shortest of a few runs.
inline double best_seconds(const std::function<void()>& work) {
  constexpr int kRuns = 4;
  using Clock = std::chrono::steady_clock;
  double best = std::numeric_limits<double>::infinity();
  for (int run = 0; run < kRuns; ++run) {
    const Clock::time_point start = Clock::now();
    work();
    best = std::min(best, std::chrono::duration<double>(Clock::now() - start).count());
  }
  return best;
}

}  // namespace hone::core
