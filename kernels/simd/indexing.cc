#include "kernels/simd/indexing.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/indexing.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hone::kernels::HWY_NAMESPACE {
namespace {

using BitsTag = hn::RebindToUnsigned<Tag>;
using Bits = hn::Vec<BitsTag>;

HWY_INLINE Bits splat_bits(uint32_t value) { return hn::Set(BitsTag(), value); }

// DropoutMask::mix
HWY_INLINE Bits mix(Bits x) {
  x = hn::Xor(x, hn::ShiftRight<16>(x)) * splat_bits(DropoutMask::kFirstFactor);
  x = hn::Xor(x, hn::ShiftRight<15>(x)) * splat_bits(DropoutMask::kSecondFactor);
  return hn::Xor(x, hn::ShiftRight<16>(x));
}

template <typename Visit>
HWY_INLINE void for_each_line(Plane p, const Visit& visit) {
  for (int64_t line = 0; line < p.outer.extent; ++line) {
    visit(p);
    p.advance(p.outer, 1);
  }
}

// Whether a whole line has one index, and is adjacent on both sides.
bool moves_runs(const Plane& p) {
  return p.inner.strides == std::array<int64_t, kOperands>{1, 1, 0};
}

}  // namespace

void gather_plane(const IndexedAxis& axis, const Plane& plane) {
  const bool in_runs = moves_runs(plane);
  for_each_line(plane, [&](const Plane& p) HWY_ATTR {
    const auto [count, steps] = p.inner;
    if (in_runs) {
      const float* const from = p.a + axis.offset(*p.b);
      for (int64_t i = 0; i < count; i += kLanes)
        store_some(load_some(from + i, count - i), p.out + i, count - i);
    } else {
      for (int64_t i = 0; i < count; ++i)
        p.out[i * steps[kOut]] = p.a[i * steps[kA] + axis.offset(p.b[i * steps[kB]])];
    }
  });
}

void scatter_add_plane(const IndexedAxis& axis, const Plane& plane) {
  const bool in_runs = moves_runs(plane);
  for_each_line(plane, [&](const Plane& p) HWY_ATTR {
    const auto [count, steps] = p.inner;
    if (in_runs) {
      float* const to = p.out + axis.offset(*p.b);
      for (int64_t i = 0; i < count; i += kLanes) {
        store_some(load_some(to + i, count - i) + load_some(p.a + i, count - i), to + i, count - i);
      }
    } else {
      for (int64_t i = 0; i < count; ++i)
        p.out[i * steps[kOut] + axis.offset(p.b[i * steps[kB]])] += p.a[i * steps[kA]];
    }
  });
}

void drop_plane(const DropoutMask& mask, const float* origin, const Plane& plane) {
  const hn::RebindToSigned<Tag> signed_tag;
  const Loop inner = plane.inner;
  const Bits lanes = hn::Iota(BitsTag(), 0) * splat_bits(inner.strides[kB]);
  const Bits first_key = splat_bits(mask.first_key);
  const Bits second_key = splat_bits(mask.second_key);
  const auto threshold = hn::Set(signed_tag, mask.threshold());
  const Vector factor = splat(mask.factor());
  for_each_line(plane, [&](const Plane& p) HWY_ATTR {
    for (int64_t i = 0; i < inner.extent; i += kLanes) {
      const Bits index = lanes + splat_bits(p.b - origin + i * inner.strides[kB]);
      const Bits hash = hn::ShiftRight<8>(mix(mix(hn::Xor(index, first_key)) + second_key));
      const auto dropped = hn::RebindMask(Tag(), hn::BitCast(signed_tag, hash) < threshold);
      const Vector x = load_some(p.a + i * inner.strides[kA], inner.extent - i, inner.strides[kA]);
      store_some(hn::IfThenZeroElse(dropped, x * factor), p.out + i * inner.strides[kOut],
                 inner.extent - i, inner.strides[kOut]);
    }
  });
}

}  // namespace hone::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::kernels {

HWY_EXPORT(gather_plane);
HWY_EXPORT(scatter_add_plane);
HWY_EXPORT(drop_plane);

void gather(const IndexedAxis& axis, const Plane& plane) {
  HWY_DYNAMIC_DISPATCH(gather_plane)(axis, plane);
}

void scatter_add(const IndexedAxis& axis, const Plane& plane) {
  HWY_DYNAMIC_DISPATCH(scatter_add_plane)(axis, plane);
}

void drop(const DropoutMask& mask, const float* origin, const Plane& plane) {
  HWY_DYNAMIC_DISPATCH(drop_plane)(mask, origin, plane);
}

}  // namespace hone::kernels
#endif
