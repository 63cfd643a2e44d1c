#include "kernels/simd/batch_norm.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/batch_norm.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hone::kernels::HWY_NAMESPACE {
namespace {

// One vector of channels in all slots.
struct Slots {
  const ChannelSums& sums;
  int64_t count;
  int64_t channel;

  [[nodiscard]] Vector at(int64_t slot, ChannelSums::Row row) const {
    return load(sums.at(slot, channel / kBlock) + row * kBlock + channel % kBlock);
  }
  [[nodiscard]] Vector total(ChannelSums::Row row) const {
    Vector sum = zero();
    for (int64_t slot = 0; slot < count; ++slot) sum += at(slot, row);
    return sum;
  }
};

HWY_INLINE Vector inverse_deviation(Vector variance, float epsilon) {
  return splat(1) / hn::Sqrt(variance + splat(epsilon));
}

}  // namespace

// Chan's pairwise merge, with means kept as distances from the first slot's centre, so that a large
// common mean costs no accuracy.
void merge_moments(const ChannelSums& sums, int64_t count, int64_t block,
                   const BatchStatistics& out) {
  for (int64_t c = block * kBlock; c < (block + 1) * kBlock; c += kLanes) {
    const Slots slots{sums, count, c};
    const Vector origin = slots.at(0, ChannelSums::kCentre);
    Vector rows = zero();
    Vector mean = zero();
    Vector squares = zero();
    for (int64_t slot = 0; slot < count; ++slot) {
      const Vector more = slots.at(slot, ChannelSums::kCount);
      if (hn::GetLane(more) == 0) continue;
      const Vector first = slots.at(slot, ChannelSums::kFirst);
      const Vector offset = first / more;
      const Vector gap = slots.at(slot, ChannelSums::kCentre) - origin + offset - mean;
      const Vector share = more / (rows + more);
      squares += hn::NegMulAdd(first, offset, slots.at(slot, ChannelSums::kSecond));
      squares = hn::MulAdd(gap * gap, rows * share, squares);
      mean = hn::MulAdd(gap, share, mean);
      rows += more;
    }
    mean += origin;
    const Vector variance = hn::Max(zero(), squares / rows);
    const Vector a = load(out.scale + c) * inverse_deviation(variance, out.epsilon);
    store(a, out.a + c);
    store(hn::NegMulAdd(a, mean, load(out.shift + c)), out.b + c);
    store(mean, out.mean + c);
    store(variance, out.variance + c);
  }
}

void merge_products(const ChannelSums& sums, int64_t count, int64_t block,
                    const BatchGradients& out) {
  const Vector minus_one_over_rows = splat(-1 / static_cast<float>(out.rows));
  for (int64_t c = block * kBlock; c < (block + 1) * kBlock; c += kLanes) {
    const Slots slots{sums, count, c};
    const Vector inverse = inverse_deviation(load(out.variance + c), out.epsilon);
    const Vector dshift = slots.total(ChannelSums::kFirst);
    const Vector dscale = slots.total(ChannelSums::kSecond) * inverse;
    const Vector a = load(out.scale + c) * inverse;
    const Vector b = a * minus_one_over_rows * dscale * inverse;
    store(a, out.a + c);
    store(b, out.b + c);
    store(hn::NegMulAdd(b, load(sums.mean + c), a * minus_one_over_rows * dshift), out.c + c);
    store(dscale, out.dscale + c);
    store(dshift, out.dshift + c);
  }
}

void merge_totals(const ChannelSums& sums, int64_t count, int64_t block, float factor,
                  float* totals) {
  for (int64_t c = block * kBlock; c < (block + 1) * kBlock; c += kLanes) {
    store(Slots{sums, count, c}.total(ChannelSums::kFirst) * splat(factor), totals + c);
  }
}

}  // namespace hone::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::kernels {

HWY_EXPORT(merge_moments);
HWY_EXPORT(merge_products);
HWY_EXPORT(merge_totals);

void finish_statistics(const ChannelSums& sums, int64_t slots, int64_t block,
                       const BatchStatistics& out) {
  HWY_DYNAMIC_DISPATCH(merge_moments)(sums, slots, block, out);
}

void finish_gradients(const ChannelSums& sums, int64_t slots, int64_t block,
                      const BatchGradients& out) {
  HWY_DYNAMIC_DISPATCH(merge_products)(sums, slots, block, out);
}

void finish_totals(const ChannelSums& sums, int64_t slots, int64_t block, float factor,
                   float* totals) {
  HWY_DYNAMIC_DISPATCH(merge_totals)(sums, slots, block, factor, totals);
}

}  // namespace hone::kernels
#endif
