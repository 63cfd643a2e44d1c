// Tells a model's weights from its other float constants, by what reads them.
//
// An inference file does not say what once trained. A layer's operands speak for themselves. An
// operand of Add or Mul is judged by its shape, its values and its place: ahead of every layer it
// normalises the input, and after the last one it decodes the output.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "graph/model.h"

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

// model.operators[reader].inputs[slot] is a float constant. A read by a Reshape, a Transpose or the
// like has the purpose that their result serves.
struct ConstantUse {
  size_t reader;
  size_t slot;
  Purpose purpose;
};

// In the operators' order.
std::vector<ConstantUse> constant_uses(const Model& model);

}  // namespace hone::core
