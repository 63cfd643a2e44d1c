// LoRA: a weight W stays frozen, and its layer applies W + alpha / rank * B A.
//
// The model holds that sum as operators, so inference computes it once for each change of A and B,
// and an export folds it. Training runs A and B beside W, so that it needs no gradient of W's size.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "transforms/fold_constants.h"
#include "transforms/promote_parameters.h"

namespace hone::core {

struct Adapter {
  int64_t rank;
  float alpha;
  bool operator==(const Adapter&) const = default;
};

// The weights of the Gemm, MatMul and pointwise Conv layers that the model came with.
std::vector<std::string> adaptable_weights(const PromotedModel& promoted,
                                           const Evaluator& evaluate);

// By weight. The new parameters have PEFT's names and shapes: "fc.lora_A.weight" [rank, inputs] and
// "fc.lora_B.weight" [outputs, rank], with a convolution's further axes of extent 1.
void add_adapters(PromotedModel& promoted, const std::map<std::string, Adapter>& adapters,
                  const Evaluator& evaluate);

// The sums, for fold_constants.
std::set<std::string> adapted_weights(const Model& model);

// Rewrites each x (W + s B A) as x W + s (x A) B.
void run_adapters_beside(Model& model);

}  // namespace hone::core
