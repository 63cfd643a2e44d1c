// What fine-tuning has done to a model's structure, in a form that a checkpoint can hold. Each
// entry goes by the name of the layer's weight.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "transforms/tuning/adapters.h"

namespace hone::core {

struct Adaptations {
  std::map<std::string, int64_t> heads = {};  // their classes
  std::set<std::string> restored_norms = {};
  std::map<std::string, Adapter> adapters = {};
  std::set<std::string> lifted = {};  // constants that have a value of their own, but do not train

  bool operator==(const Adaptations&) const = default;
};

// Gives the model that structure. The values of new and resized parameters are the caller's to
// make. Entries for weights that the model lacks are passed over.
void adapt(Promotion& promotion, const Adaptations& adaptations, const Evaluator& evaluate);

}  // namespace hone::core
