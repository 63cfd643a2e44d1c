// The compute shaders of this folder, compiled to SPIR-V when hone is built.
#pragma once

#include <cstdint>
#include <span>

namespace hone::core::vulkan {

// In the order of the list in CMakeLists.txt.
enum class Shader {
  kBlend,
  kConvolution,
  kConvolutionFilter,
  kDepthwise,
  kDepthwiseFilter,
  kFinishSums,
  kLines,
  kMap,
  kMatMul,
  kMaxPool,
  kPass,
  kPeak,
  kSampleSums,
  kScatterAdd,
  kSum,
  kSumOfSquares,
  kUpdate,
};

std::span<const uint32_t> spirv_of(Shader shader);

}  // namespace hone::core::vulkan
