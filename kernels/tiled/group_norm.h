// Group and instance norm of a blocked image. A task takes some whole groups of one sample, which
// it finds in its cache for all passes but the first.
#pragma once

#include <cstdint>

#include "kernels/thread_pool.h"
#include "kernels/tiled/range.h"
#include "kernels/tiled/scratch.h"

namespace hone::kernels {

struct GroupNormShape {
  int64_t samples;
  int64_t channels;
  int64_t pixels;  // of one sample
  int64_t groups;
};

// The operands are those of the GroupNorm and GroupNormGrad primitives. The factors are row-major.
class GroupNormKernel {
 public:
  explicit GroupNormKernel(const GroupNormShape& shape);

  void forward(float epsilon, const float* x, float* y, float* factors, const Scratch& scratch,
               ThreadPool& pool) const;
  void backward(const float* dy, const float* y, const float* factors, float* dx,
                const Scratch& scratch, ThreadPool& pool) const;
  // Three values for each channel of a band.
  [[nodiscard]] int64_t own_floats() const { return 3 * band_; }

 private:
  struct Band {
    int64_t offset;  // in an image
    int64_t channels;
    int64_t first_factor;
  };

  template <typename Body>
  void for_each_band(const Scratch& scratch, ThreadPool& pool, const Body& body) const;
  [[nodiscard]] int64_t block_stride() const { return shape_.samples * shape_.pixels * kBlock; }
  void average(const Band& band, const float* a, const float* b, float factor, float* means) const;

  GroupNormShape shape_;
  int64_t group_;  // its channels
  int64_t band_;   // the channels of the fewest groups that end at a block's edge
};

}  // namespace hone::kernels
