#include "runtime/session/rate_schedule.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace hone::core {

double RateSchedule::factor_after(int64_t updates) const {
  if (updates < warmup_updates) {
    return static_cast<double>(updates + 1) / static_cast<double>(warmup_updates);
  }
  if (kind == Kind::kConstant) return 1;
  const double periods =
      static_cast<double>(updates - warmup_updates) / static_cast<double>(decay_updates);
  if (kind == Kind::kCosine) {
    const double height = (1 + std::cos(std::numbers::pi * std::min(periods, 1.0))) / 2;
    return std::lerp(double{decay_factor}, 1.0, height);
  }
  return std::pow(double{decay_factor}, kind == Kind::kStep ? std::floor(periods) : periods);
}

}  // namespace hone::core
