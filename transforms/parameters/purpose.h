// What a float constant is for, as far as the one operator that reads it tells.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace hone::core {

struct Purpose {
  enum class Kind {
    kFixed,
    kStatistic,
    kWeight,          // of its reader alone, even if the exporter merged it with an equal one
    kSharableWeight,  // stays tied among its readers
  };
  // What it is in a model that has not been trained.
  enum class Start {
    kAsIs,
    kZeros,
    kOnes,
    kSlope,
    kDrawn,            // [outputs, inputs, taps...], as PyTorch has it
    kDrawnTransposed,  // [..., inputs, outputs]
  };
  Kind kind;
  std::string_view reason;
  Start start = Start::kAsIs;
};

inline constexpr Purpose kBiasPurpose = {Purpose::Kind::kWeight, "bias", Purpose::Start::kZeros};
inline constexpr Purpose kScalePurpose = {Purpose::Kind::kWeight, "normalisation scale",
                                          Purpose::Start::kOnes};

// An input of a type of operator that holds a weight or a statistic.
struct LayerOperand {
  std::string_view type;
  size_t slot;
  Purpose purpose;
};
std::span<const LayerOperand> layer_operands();

}  // namespace hone::core
