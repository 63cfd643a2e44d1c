// What is left of batch norm once its passes over the image ride on staging (staging.h): merging
// the slots of channel sums into a few numbers for each channel.
#pragma once

#include <cstdint>

#include "kernels/simd/staging.h"

namespace hone::kernels {

// Normalising is a * x + b. The variance is the biased one.
struct BatchStatistics {
  float epsilon;
  const float* scale;
  const float* shift;
  float* a;
  float* b;
  float* mean;
  float* variance;
};

// The input's gradient is a * dy + b * x + c.
struct BatchGradients {
  float epsilon;
  int64_t rows;
  const float* scale;
  const float* variance;
  float* a;
  float* b;
  float* c;
  float* dscale;
  float* dshift;
};

// Each finishes one block, from sums of the kind kMoments, kProducts and kProducts.
void finish_statistics(const ChannelSums& sums, int64_t slots, int64_t block,
                       const BatchStatistics& out);
void finish_gradients(const ChannelSums& sums, int64_t slots, int64_t block,
                      const BatchGradients& out);
void finish_totals(const ChannelSums& sums, int64_t slots, int64_t block, float factor,
                   float* totals);

}  // namespace hone::kernels
