#include "kernels/tiled/group_norm.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/simd/planes.h"
#include "kernels/simd/staging.h"

namespace hone::kernels {

GroupNormKernel::GroupNormKernel(const GroupNormShape& shape)
    : shape_(shape),
      group_(shape.channels / shape.groups),
      band_(std::min(std::lcm(group_, kBlock), blocks_of(shape.channels) * kBlock)) {}

// Calls `body(band, its region, the thread's scratch)`.
template <typename Body>
void GroupNormKernel::for_each_band(const Scratch& scratch, ThreadPool& pool,
                                    const Body& body) const {
  constexpr int64_t kLeastTaskFloats = 16 << 10;
  const int64_t bands = divide_up(shape_.channels, band_);
  const Range all = {0, shape_.samples * bands};
  const int64_t tasks = std::clamp<int64_t>(all.count * band_ * shape_.pixels / kLeastTaskFloats, 1,
                                            std::min<int64_t>(all.count, 4 * pool.threads()));
  pool.run(tasks, [&](int64_t task, int thread) {
    const Range part = all.part(task, tasks);
    for (int64_t index = part.first; index < part.end(); ++index) {
      const int64_t sample = index / bands;
      const Range channels = Range{0, shape_.channels}.from(index % bands * band_, band_);
      body(Band{channels.first / kBlock * block_stride() + sample * shape_.pixels * kBlock,
                channels.count, sample * shape_.groups + channels.first / group_},
           Region{.blocks = blocks_of(channels.count), .rows = shape_.pixels}, scratch.own(thread));
    }
  });
}

// Gives each channel `factor` times its group's mean of a, or of a * b.
void GroupNormKernel::average(const Band& band, const float* a, const float* b, float factor,
                              float* means) const {
  std::fill_n(means, band_, 0.0F);
  for (int64_t block = 0; block < blocks_of(band.channels); ++block) {
    const int64_t at = band.offset + block * block_stride();
    accumulate(factor / static_cast<float>(group_ * shape_.pixels),
               {.out = means + block * kBlock,
                .a = a + at,
                .b = b != nullptr ? b + at : nullptr,
                .outer = {shape_.pixels, {0, kBlock, kBlock}},
                .inner = {kBlock, {1, 1, 1}}});
  }
  for (float* group = means; group != means + band.channels; group += group_)
    std::fill_n(group, group_, std::accumulate(group, group + group_, 0.0F));
}

// The variance is of the centred values, so it stays accurate under a large mean.
void GroupNormKernel::forward(float epsilon, const float* x, float* y, float* factors,
                              const Scratch& scratch, ThreadPool& pool) const {
  for_each_band(scratch, pool, [&](const Band& band, const Region& region, float* values) {
    const Matrix result = {y + band.offset, block_stride()};
    Lookahead none;
    average(band, x, nullptr, -1, values);
    stage({.x = {{x + band.offset, block_stride()}, nullptr, values}}, region, {result}, none);
    average(band, y, y, 1, values);
    for (int64_t i = 0; i < band.channels; ++i)
      factors[band.first_factor + i / group_] = values[i] = 1 / std::sqrt(values[i] + epsilon);
    stage({.x = {result, values}}, region, {result}, none);
  });
}

// dx = (dy - mean(dy) - y * mean(dy * y)) * factor
void GroupNormKernel::backward(const float* dy, const float* y, const float* factors, float* dx,
                               const Scratch& scratch, ThreadPool& pool) const {
  for_each_band(scratch, pool, [&](const Band& band, const Region& region, float* dy_scale) {
    float* const shift = dy_scale + band_;
    float* const y_scale = shift + band_;
    average(band, dy, nullptr, -1, shift);
    average(band, dy, y, -1, y_scale);
    for (int64_t i = 0; i < band.channels; ++i) {
      dy_scale[i] = factors[band.first_factor + i / group_];
      shift[i] *= dy_scale[i];
      y_scale[i] *= dy_scale[i];
    }
    Lookahead none;
    stage({.x = {{dy + band.offset, block_stride()}, dy_scale, shift},
           .second = {{y + band.offset, block_stride()}, y_scale}},
          region, {{dx + band.offset, block_stride()}}, none);
  });
}

}  // namespace hone::kernels
