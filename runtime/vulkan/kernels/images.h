// The kernels on blocked images, which have prologues and epilogues.
#pragma once

#include "kernels/window.h"
#include "runtime/vulkan/kernels/work.h"

namespace hone::core::vulkan {

// ---- channelwise.cc ----

void plan_pass(Site& site);
// The launch's epilogue, on the sum of copies of its result that lie end to end.
void plan_epilogue_of_copies(Site& site, const Operand& copies, int64_t count);
void plan_sample_sums(Site& site);
void plan_max_pool(Site& site, const kernels::ConvShape& shape);
void plan_depthwise(Site& site, const kernels::ConvShape& shape);  // also a sum pool
void plan_depthwise_filter(Site& site, const kernels::ConvShape& shape);

// ---- products.cc ----

void plan_convolution(Site& site, const kernels::ConvShape& shape);
void plan_convolution_filter(Site& site, const kernels::ConvShape& shape);

// ---- image_operands.cc: the structs of shaders/include ----

Parameters source_parameters(const Site& site, const Prologue& prologue);

// The launch's epilogue, on a result of this shape, for a kernel that fills so many slots of sums.
class Sink {
 public:
  Sink(Site& site, const Shape& shape, int64_t slots);
  // For a kernel that only stores its results, in these floats.
  Sink(Site& site, const Shape& shape, const Operand& y);

  [[nodiscard]] Parameters parameters() const;
  // After the kernel's own dispatch.
  void finish() const;

 private:
  [[nodiscard]] Parameters slot_parameters(const Operand& operand) const;

  Site& site_;
  Epilogue epilogue_;
  Operand y_;
  int64_t rows_;
  int64_t quads_;
  int64_t slots_ = 0;
  Operand sums_;
};

// The launch's window, backward for a gradient of data.
struct Sliding {
  // A step across gives `width` results.
  Sliding(const Site& site, const kernels::ConvShape& shape, int64_t width = 1);

  bool is_backward;
  int64_t phases = 1;
  int64_t places;    // in each phase
  int64_t taps = 1;  // in the phase that has the most
  Parameters parameters;
};

}  // namespace hone::core::vulkan
