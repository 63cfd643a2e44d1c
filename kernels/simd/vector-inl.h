// The vector type of one Highway target. Like every -inl.h, it is read once for each target.

#if defined(HONE_KERNELS_SIMD_VECTOR_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef HONE_KERNELS_SIMD_VECTOR_INL_H_
#undef HONE_KERNELS_SIMD_VECTOR_INL_H_
#else
#define HONE_KERNELS_SIMD_VECTOR_INL_H_
#endif

#include <hwy/highway.h>

#include <array>
#include <cstdint>

#include "kernels/simd/finish.h"
#include "kernels/simd/matrix.h"

HWY_BEFORE_NAMESPACE();
namespace hone::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::ScalableTag<float>;
using Vector = hn::Vec<Tag>;

inline constexpr int64_t kLanes = HWY_LANES(float);
inline constexpr int64_t kVectorsPerBlock = kBlock / kLanes;
inline constexpr int kRegisters = HWY_ARCH_ARM_A64 || kLanes == 16 ? 32 : 16;

HWY_INLINE Vector zero() { return hn::Zero(Tag()); }
HWY_INLINE Vector splat(float value) { return hn::Set(Tag(), value); }
HWY_INLINE Vector load(const float* from) { return hn::LoadU(Tag(), from); }
HWY_INLINE void store(Vector value, float* to) { hn::StoreU(value, Tag(), to); }
HWY_INLINE float sum_of_lanes(Vector value) { return hn::GetLane(hn::SumOfLanes(Tag(), value)); }

HWY_INLINE Vector clamp(Vector x, float low, float high) {
  // In this order x86 passes a NaN on, as Arm does in any order.
  return hn::Min(splat(high), hn::Max(splat(low), x));
}

// For a value with several uses, each of which GCC would give its own load on x86.
HWY_INLINE Vector load_once(const float* from) {
  Vector value = load(from);
#if HWY_ARCH_X86
  asm("" : "+v"(value.raw));
#endif
  return value;
}

// For the sums of some vectors of columns, from `column` on.
template <size_t kVectors, size_t kRows>
HWY_INLINE void finish_sums(const Finish& finish, int64_t column,
                            std::array<std::array<Vector, kRows>, kVectors>& sums) {
  if (finish.scale != nullptr || finish.shift != nullptr) {
#pragma GCC unroll 4
    for (size_t v = 0; v < kVectors; ++v) {
      const int64_t at = column + static_cast<int64_t>(v) * kLanes;
      const Vector scale = finish.scale != nullptr ? load(finish.scale + at) : splat(1);
      const Vector shift = finish.shift != nullptr ? load(finish.shift + at) : zero();
#pragma GCC unroll 12
      for (Vector& sum : sums[v]) sum = hn::MulAdd(sum, scale, shift);
    }
  }
  if (const std::optional<Unary>& clip = finish.clip) {
#pragma GCC unroll 4
    for (std::array<Vector, kRows>& rows : sums) {
#pragma GCC unroll 12
      for (Vector& sum : rows) sum = clamp(sum, clip->alpha, clip->beta);
    }
  }
}

// Up to kLanes elements that are `stride` apart, and `rest` in the other lanes. Touches no others.
HWY_INLINE Vector load_some(const float* from, int64_t count, int64_t stride = 1, float rest = 0) {
  if (count >= kLanes && stride == 1) return load(from);
  if (count >= kLanes && stride == 0) return splat(*from);
  if (!HWY_MEM_OPS_MIGHT_FAULT && stride == 1) {
    const auto mask = hn::FirstN(Tag(), count);
    return hn::IfThenElse(mask, hn::MaskedLoad(mask, Tag(), from), splat(rest));
  }
  std::array<float, kLanes> lanes{};
  lanes.fill(rest);
  for (int64_t i = 0; i < kLanes && i < count; ++i) lanes[i] = from[i * stride];
  return load(lanes.data());
}

HWY_INLINE void store_some(Vector value, float* to, int64_t count, int64_t stride = 1) {
  if (count >= kLanes && stride == 1) return store(value, to);
  if (!HWY_MEM_OPS_MIGHT_FAULT && stride == 1) {
    return hn::BlendedStore(value, hn::FirstN(Tag(), count), Tag(), to);
  }
  std::array<float, kLanes> lanes{};
  store(value, lanes.data());
  for (int64_t i = 0; i < kLanes && i < count; ++i) to[i * stride] = lanes[i];
}

}  // namespace hone::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
