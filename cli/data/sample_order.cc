#include "cli/data/sample_order.h"

#include <algorithm>
#include <numeric>
#include <random>
#include <utility>

namespace hone::cli {

SampleOrder::SampleOrder(int64_t samples, int64_t batch, std::optional<uint64_t> shuffle_seed)
    : batch_(batch), shuffle_seed_(shuffle_seed), order_(samples) {}

int64_t SampleOrder::steps_per_epoch() const { return (std::ssize(order_) + batch_ - 1) / batch_; }

std::span<const int64_t> SampleOrder::batch_after(int64_t steps_done) {
  const int64_t epoch = steps_done / steps_per_epoch();
  if (epoch != arranged_epoch_) arrange(epoch);
  const int64_t first = steps_done % steps_per_epoch() * batch_;
  return std::span(order_).subspan(first, std::min(batch_, std::ssize(order_) - first));
}

void SampleOrder::arrange(int64_t epoch) {
  arranged_epoch_ = epoch;
  std::iota(order_.begin(), order_.end(), 0);
  if (!shuffle_seed_) return;

  // The standard fixes the output of seed_seq and of the engine, but not that of std::shuffle.
  // seed_seq reads 32 bits of each value.
  std::seed_seq seeds = {*shuffle_seed_, *shuffle_seed_ >> 32, static_cast<uint64_t>(epoch)};
  std::mt19937_64 random(seeds);
  for (size_t left = order_.size(); left > 1; --left) {
    std::swap(order_[left - 1], order_[random() % left]);
  }
}

}  // namespace hone::cli
