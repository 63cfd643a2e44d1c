// The launches that work on tensors where they lie, one overload for each primitive.
#pragma once

#include "runtime/backend.h"
#include "runtime/cpu/device.h"

namespace hone::core {

// What a kernel is compiled from.
struct Site {
  const Graph& graph;
  const Launch& launch;
  CpuDevice& device;

  [[nodiscard]] ValueId input(size_t index) const { return launch.node.inputs[index]; }
  [[nodiscard]] ValueId output(size_t index = 0) const { return launch.node.outputs[index]; }
  [[nodiscard]] const Value& in(size_t index) const { return graph.values[input(index)]; }
  [[nodiscard]] const Value& out() const { return graph.values[output()]; }
};

// formula_kernels.cc
Kernel compile_formula(const Site& site);
Kernel compile_plain(const SliceGrad& grad, const Site& site);
Kernel compile_plain(const Concat& concat, const Site& site);

// row_kernels.cc
Kernel compile_plain(const MatMul& product, const Site& site);
Kernel compile_plain(const Lstm& lstm, const Site& site);
Kernel compile_plain(const LstmGrad& grad, const Site& site);
Kernel compile_plain(const Softmax& softmax, const Site& site);
Kernel compile_plain(const SoftmaxGrad& grad, const Site& site);
Kernel compile_plain(const LayerNorm& norm, const Site& site);
Kernel compile_plain(const LayerNormGrad& grad, const Site& site);
Kernel compile_plain(const GroupNorm& norm, const Site& site);
Kernel compile_plain(const GroupNormGrad& grad, const Site& site);
Kernel compile_plain(const CrossEntropy& loss, const Site& site);

// commit_kernels.cc
Kernel compile_plain(const SumOfSquares& sum, const Site& site);
Kernel compile_plain(const Update& update, const Site& site);
Kernel compile_plain(const Blend& blend, const Site& site);

}  // namespace hone::core
