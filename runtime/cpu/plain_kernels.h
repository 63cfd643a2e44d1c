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

// strided_kernels.cc
Kernel compile_plain(const Unary& unary, const Site& site);
Kernel compile_plain(const UnaryGrad& grad, const Site& site);
Kernel compile_plain(const Binary& binary, const Site& site);
Kernel compile_plain(const Sum& sum, const Site& site);
Kernel compile_plain(const Expand& expand, const Site& site);
Kernel compile_plain(const Relayout& relayout, const Site& site);
Kernel compile_plain(const Slice& slice, const Site& site);
Kernel compile_plain(const SliceGrad& grad, const Site& site);
Kernel compile_plain(const Concat& concat, const Site& site);
Kernel compile_plain(const Gather& gather, const Site& site);
Kernel compile_plain(const ScatterAdd& scatter, const Site& site);
Kernel compile_plain(const Dropout& dropout, const Site& site);

// row_kernels.cc
Kernel compile_plain(const MatMul& product, const Site& site);
Kernel compile_plain(const Lstm& lstm, const Site& site);
Kernel compile_plain(const LstmGrad& grad, const Site& site);
Kernel compile_plain(const Softmax& softmax, const Site& site);
Kernel compile_plain(const SoftmaxGrad& grad, const Site& site);
Kernel compile_plain(const LayerNorm& norm, const Site& site);
Kernel compile_plain(const LayerNormGrad& grad, const Site& site);
Kernel compile_plain(const CrossEntropy& loss, const Site& site);

// commit_kernels.cc
Kernel compile_plain(const SumOfSquares& sum, const Site& site);
Kernel compile_plain(const Update& update, const Site& site);
Kernel compile_plain(const Blend& blend, const Site& site);

}  // namespace hone::core
