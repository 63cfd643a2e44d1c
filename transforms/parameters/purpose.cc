#include "transforms/parameters/purpose.h"

namespace hone::core {

std::span<const LayerOperand> layer_operands() {
  using enum Purpose::Kind;
  using enum Purpose::Start;
  constexpr Purpose kFilter = {kSharableWeight, "filter", kDrawn};
  constexpr Purpose kMatrix = {kSharableWeight, "matrix", kDrawn};
  constexpr Purpose kShift = {kWeight, "normalisation shift", kZeros};
  static constexpr LayerOperand kLayerOperands[] = {
      {"BatchNormalization", 1, kScalePurpose},
      {"BatchNormalization", 2, kShift},
      {"BatchNormalization", 3, {kStatistic, "running mean", kZeros}},
      {"BatchNormalization", 4, {kStatistic, "running variance", kOnes}},
      {"Conv", 1, kFilter},
      {"Conv", 2, kBiasPurpose},
      {"ConvTranspose", 1, kFilter},
      {"ConvTranspose", 2, kBiasPurpose},
      {"Einsum", 0, kMatrix},
      {"Einsum", 1, kMatrix},
      {"Gather", 0, {kSharableWeight, "embedding table", kDrawn}},
      {"Gemm", 0, kMatrix},
      {"Gemm", 1, kMatrix},
      {"Gemm", 2, kBiasPurpose},
      {"GroupNormalization", 1, kScalePurpose},
      {"GroupNormalization", 2, kShift},
      {"GRU", 1, kMatrix},
      {"GRU", 2, kMatrix},
      {"GRU", 3, kBiasPurpose},
      {"InstanceNormalization", 1, kScalePurpose},
      {"InstanceNormalization", 2, kShift},
      {"LayerNormalization", 1, kScalePurpose},
      {"LayerNormalization", 2, kShift},
      {"LSTM", 1, kMatrix},
      {"LSTM", 2, kMatrix},
      {"LSTM", 3, kBiasPurpose},
      {"MatMul", 0, kMatrix},
      {"MatMul", 1, kMatrix},
      {"PRelu", 1, {kWeight, "PReLU slope", kSlope}},
      {"RMSNormalization", 1, kScalePurpose},
      {"RNN", 1, kMatrix},
      {"RNN", 2, kMatrix},
      {"RNN", 3, kBiasPurpose},
  };
  return kLayerOperands;
}

}  // namespace hone::core
