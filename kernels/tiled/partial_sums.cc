#include "kernels/tiled/partial_sums.h"

#include "kernels/simd/planes.h"
#include "kernels/tiled/range.h"

namespace hone::kernels {

PartialSums::PartialSums(int64_t blocks, int64_t rows, int64_t slices, ScratchPlan& shared)
    : block_stride_(rows * kBlock),
      floats_(blocks * block_stride_),
      slices_(slices),
      others_(shared.add(slices - 1, blocks * rows)) {}

Matrix PartialSums::of(int64_t slice, const Operands& operands) const {
  return {
      slice == 0 ? operands.filter_gradient : others_.in(operands.scratch.shared).at(slice - 1, 0),
      block_stride_};
}

void PartialSums::merge(const Operands& operands, ThreadPool& pool) const {
  if (slices_ == 1) return;
  constexpr int64_t kTaskFloats = 16 << 10;
  const int64_t step = even_size(floats_, divide_up(kTaskFloats, slices_), kBlock);
  pool.run(divide_up(floats_, step), [&](int64_t task, int /*thread*/) {
    const Range part = Range{0, floats_}.from(task * step, step);
    accumulate(1, {.out = operands.filter_gradient + part.first,
                   .a = of(1, operands).data + part.first,
                   .outer = {slices_ - 1, {0, others_.block_stride}},
                   .inner = {part.count, {1, 1}}});
  });
}

}  // namespace hone::kernels
