// The kernels that work on blocked images (simd/matrix.h), a tile at a time. Each is made for one
// shape and machine, and then runs without allocating.
//
// Filters and their gradients are [K/16][taps][C / groups][16].
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>

#include "kernels/simd/staging.h"
#include "kernels/thread_pool.h"
#include "kernels/tiled/scratch.h"

namespace hone::kernels {

// An image [N, C, H, W], at any alignment.
struct StridedImage {
  const float* data = nullptr;
  std::array<int64_t, 4> strides = {};
};

struct Operands {
  Source input;  // x, or dy for the gradients
  Source other;  // x for a filter's gradient; the winners for a maximum's; a sum's second factor
  StridedImage strided_x;  // a stem's x, in place of the matrix in its Source
  const float* filter = nullptr;
  const float* expansion = nullptr;  // a pointwise filter, ahead of the rest of the input's Source
  Sink sink;                         // y, or dx
  Matrix winners;                    // of a maximum, where they are wanted
  float* filter_gradient = nullptr;
  Scratch scratch;
};

class ImageKernel {
 public:
  virtual ~ImageKernel() = default;
  virtual void run(const Operands& operands, ThreadPool& pool) const = 0;

  std::string name;
  double flops = 0;   // that it really performs
  double cost = 0;    // by the model of grid.h
  int64_t slots = 1;  // that it fills with the Sink's sums
  ScratchPlan shared;
  ScratchPlan own;
};

using ImageKernelPointer = std::unique_ptr<ImageKernel>;

// What a convolution's kernel computes. Both gradients come from one visit of dy.
enum class Results { kOutput, kDataGradient, kFilterGradient, kBothGradients };

}  // namespace hone::kernels
