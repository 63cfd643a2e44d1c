#pragma once

#include <cstdint>

namespace hone::core {

// How the learning rate changes with the optimizer's updates. See hone_schedule.
struct RateSchedule {
  enum class Kind { kConstant, kStep, kExponential, kCosine };
  Kind kind = Kind::kConstant;
  int64_t warmup_updates = 0;
  int64_t decay_updates = 0;
  float decay_factor = 0;

  // On the learning rate, for the update that comes after that many.
  [[nodiscard]] double factor_after(int64_t updates) const;
};

}  // namespace hone::core
