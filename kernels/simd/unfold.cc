#include "kernels/simd/unfold.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/simd/unfold.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace hone::kernels::HWY_NAMESPACE {
namespace {

// Every other float, up to `count` of them.
HWY_INLINE Vector load_evens(const float* from, int64_t count) {
  const int64_t floats = 2 * count - 1;
  return hn::ConcatEven(Tag(), floats > kLanes ? load_some(from + kLanes, floats - kLanes) : zero(),
                        load_some(from, floats));
}

}  // namespace

void pick_pixels(const Pixels& pixels, float* to, int64_t pitch) {
  const Pixels p = pixels;
  for (int64_t line = 0; line < p.lines; ++line, to += pitch) {
    for (int64_t i = 0; i < p.columns; i += kLanes) {
      const float* const from = p.from + line * p.line_step + i * p.column_step;
      const int64_t left = p.columns - i;
      const Vector x =
          p.column_step == 2 ? load_evens(from, left) : load_some(from, left, p.column_step);
      store_some(hn::MulAdd(x, splat(p.scale), splat(p.shift)), to + i, left);
    }
  }
}

void unfold_rows(const float* from, std::span<const int64_t> offsets, int64_t blocks, Matrix to) {
  for (int64_t block = 0; block < blocks; ++block, from += kBlock) {
    float* out = to.at(block, 0);
    for (const int64_t offset : offsets) {
      for (int64_t lane = 0; lane < kBlock; lane += kLanes) {
        store(load(from + offset + lane), out + lane);
      }
      out += kBlock;
    }
  }
}

}  // namespace hone::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hone::kernels {

HWY_EXPORT(pick_pixels);
HWY_EXPORT(unfold_rows);

void pick(const Pixels& pixels, float* to, int64_t pitch) {
  HWY_DYNAMIC_DISPATCH(pick_pixels)(pixels, to, pitch);
}

void unfold(const float* from, std::span<const int64_t> offsets, int64_t blocks, Matrix to) {
  HWY_DYNAMIC_DISPATCH(unfold_rows)(from, offsets, blocks, to);
}

}  // namespace hone::kernels
#endif
