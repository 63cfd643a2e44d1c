#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace hone::cli {

// Which samples each step takes. That follows from the step's number alone, the same on every
// platform, so a checkpoint's step count is also its place in the data.
class SampleOrder {
 public:
  // With no seed, every epoch takes the samples in their own order.
  SampleOrder(int64_t samples, int64_t batch, std::optional<uint64_t> shuffle_seed);

  // An epoch's last batch may be short.
  [[nodiscard]] int64_t steps_per_epoch() const;

  // For the step that comes after `steps_done` others. Lasts until the next call.
  std::span<const int64_t> batch_after(int64_t steps_done);

 private:
  void arrange(int64_t epoch);

  int64_t batch_;
  std::optional<uint64_t> shuffle_seed_;
  std::optional<int64_t> arranged_epoch_;
  std::vector<int64_t> order_;
};

}  // namespace hone::cli
