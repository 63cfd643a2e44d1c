// One kernel call, and the work that rides on it.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "graph/graph.h"

namespace hone::core {

// An image times `scale` plus `shift`, by channel. Here and below, kNoValue leaves its part out.
struct Scaled {
  ValueId image = kNoValue;
  ValueId scale = kNoValue;
  ValueId shift = kNoValue;
};

// An input that is computed as it is read: activation(x + second) * sample_scale + sample_shift.
struct Prologue {
  Scaled x;
  Scaled second = {};  // has no shift, and excludes an activation
  std::optional<Unary> activation = {};
  ValueId sample_scale = kNoValue;  // [N, C, 1, 1]
  ValueId sample_shift = kNoValue;
  // Then there are only x and a kAffine activation. That x is unblocked, and is read at any
  // alignment and never past its end.
  bool is_strided = false;
  // A pointwise filter that x's image goes through first, ahead of its scale and shift.
  ValueId expansion = kNoValue;
};

// What becomes of a result before it is stored: y = activation(result * scale + shift + addend),
// or, where there is a gate, that sum times the activation's slope at the gate.
struct Epilogue {
  ValueId y = kNoValue;
  ValueId scale = kNoValue;
  ValueId shift = kNoValue;
  Scaled addend = {};
  std::optional<Unary> activation = {};
  Scaled gate = {};
  // A BatchStatistics, BatchGradientSums or Sum by channel, whose first input is y.
  std::optional<Node> reduction = {};
};

// Values that its parts pass among themselves never reach memory. The launch of a view calls no
// kernel: its output is its input's memory.
struct Launch {
  Node node;       // that the rest is fused around, and that names the launch
  ValueIds reads;  // from memory
  ValueIds writes;

  // In place of the node's first inputs. A Sum with two sums their product. A ConvDataGrad's second
  // is the x of `filter_gradient`.
  std::vector<Prologue> prologues = {};
  std::optional<Epilogue> epilogue = {};  // in place of its first output
  ValueId filter_gradient = kNoValue;     // that a ConvDataGrad computes on the way
  bool is_pass = false;                   // the node is itself part of the prologue or epilogue

  // With either of these there is nothing above but the operands, and the node is only a name.
  std::vector<Node> formula = {};  // transforms/fusion/formulas.h
  std::vector<Launch> parts = {};  // transforms/fusion/sample_runs.h
  int64_t samples_at_once = 0;     // that go through the parts
};

// With nothing fused.
Launch launch_of(const Node& node);

// Visits each mention of a value, short of those in `parts`.
void for_each_value(Launch& launch, const std::function<void(ValueId&)>& visit);

}  // namespace hone::core
