// A model as a list of layers, which is how people say what to train: the head, the last three.
#pragma once

#include <cstddef>
#include <string>
#include <unordered_map>
#include <vector>

#include "graph/name_table.h"
#include "transforms/promote_parameters.h"

namespace hone::core {

// An operator that applies a filter, a matrix or an embedding table to what varies.
struct Layer {
  size_t place;  // among the operators
  std::string weight;
};

struct Layers {
  std::vector<Layer> list;  // in the operators' order
  // By parameter, or other value that does not vary: the place of the first operator that applies
  // it, seen through transposes and the like. One that nothing applies is absent.
  std::unordered_map<std::string, size_t> places;
  std::vector<bool> feeds_a_layer;  // by place
};

Layers find_layers(const PromotedModel& promoted);

// The weights that train, and all that is computed from them.
NameSet downstream_of_trained(const PromotedModel& promoted);

// By name, each parameter's place among the model's.
std::unordered_map<std::string, size_t> index_parameters(const PromotedModel& promoted);

// The name for a parameter that is added to `weight`'s layer: "fc.lora_A.weight" for "fc.weight"
// and "lora_A.weight".
std::string name_beside(const std::string& weight, const std::string& suffix);

}  // namespace hone::core
