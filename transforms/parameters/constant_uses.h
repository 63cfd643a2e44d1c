// Tells a model's weights from its other float constants, by what reads them.
//
// An inference file does not say what once trained. A layer's operands speak for themselves. An
// operand of Add or Mul is judged by its shape, its values and its place: ahead of every layer it
// normalises the input, and after the last one it decodes the output.
#pragma once

#include <cstddef>
#include <vector>

#include "graph/model.h"
#include "transforms/parameters/purpose.h"

namespace hone::core {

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
