// The kernels that fuse nothing: one overload of `plan` for each primitive.
#pragma once

#include "runtime/vulkan/kernels/work.h"

namespace hone::core::vulkan {

// ---- maps.cc ----

void plan_zeros(Site& site, ValueId value);
void plan(Site& site, const Unary& unary);
void plan(Site& site, const UnaryGrad& grad);
void plan(Site& site, const Binary& binary);
void plan(Site& site, const Dropout& dropout);
void plan(Site& site, const Gather& gather);
void plan(Site& site, const ScatterAdd& scatter);
void plan(Site& site, const Expand& expand);
void plan(Site& site, const Relayout& relayout);
void plan(Site& site, const Slice& slice);
void plan(Site& site, const SliceGrad& grad);
void plan(Site& site, const Concat& concat);

// ---- reductions.cc ----

void plan(Site& site, const Sum& sum);
void plan(Site& site, const Softmax& softmax);
void plan(Site& site, const SoftmaxGrad& grad);
void plan(Site& site, const LayerNorm& norm);
void plan(Site& site, const LayerNormGrad& grad);
void plan(Site& site, const CrossEntropy& loss);

// Copies of a value, end to end, for runs of a sum that go on side by side. One is the value
// itself.
class PartialSums {
 public:
  PartialSums(Site& site, ValueId value, int64_t copies);

  [[nodiscard]] const Operand& operand() const { return operand_; }
  [[nodiscard]] int64_t floats() const { return total_.range.floats; }  // of each copy
  void add_up() const;

 private:
  Site& site_;
  int64_t copies_;
  Operand total_;
  Operand operand_;
};

// ---- products.cc ----

void plan(Site& site, const MatMul& product);

// ---- lists.cc ----

void plan(Site& site, const SumOfSquares& sum);
void plan(Site& site, const Update& update);
void plan(Site& site, const Blend& blend);

}  // namespace hone::core::vulkan
