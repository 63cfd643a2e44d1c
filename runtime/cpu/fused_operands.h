// A staged launch's prologues and epilogue, as the Sources and the Sink that its kernel takes.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "kernels/tiled/image_kernel.h"
#include "runtime/backend.h"

namespace hone::core {

class FusedOperands {
 public:
  // The kernel fills so many slots with channel sums, at the start of the scratch.
  FusedOperands(const Graph& graph, const Launch& launch, int64_t slots,
                int64_t most_cached_floats);

  [[nodiscard]] int64_t slot_floats() const;

  // All but the scratch.
  [[nodiscard]] kernels::Operands in(const Memory& memory) const;
  void finish_reduction(const Memory& memory, const kernels::ChannelSums& sums,
                        kernels::ThreadPool& pool) const;

 private:
  struct Input {
    Prologue prologue;
    int64_t pixels = 0;  // of one sample
  };

  struct Image {
    ValueId value;
    int64_t block_stride;
  };

  [[nodiscard]] kernels::Matrix matrix_of(const Memory& memory, ValueId image) const;
  [[nodiscard]] kernels::ScaledMatrix matrix_of(const Memory& memory, const Scaled& x) const;
  [[nodiscard]] kernels::Sink sink(const Memory& memory) const;

  std::vector<Image> images_;
  std::array<Input, 2> inputs_;          // the kernel's input, and its other
  std::array<int64_t, 4> strides_ = {};  // of a strided one
  Epilogue epilogue_;
  int64_t output_rows_ = 0;
  int64_t output_blocks_ = 0;
  bool streams_ = false;
  int64_t slots_;
  ValueId filter_ = kNoValue;
  ValueId filter_gradient_;
  ValueId winners_ = kNoValue;
};

}  // namespace hone::core
