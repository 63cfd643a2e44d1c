#pragma once

#include "transforms/model_index.h"

namespace hone::core {

// The mark: an integer attribute of a Dropout, which never reaches a file. It numbers the layers
// from 1, so that each draws the same mask in any part of the model that is lowered.
inline constexpr char kLiveDropoutAttribute[] = "hone.live";

// Marks each Dropout as one that drops. Unmarked, it passes its input on.
inline void use_dropout(Model& model) {
  int64_t number = 0;
  for (Operator& op : model.operators) {
    if (is_operator(&op, "Dropout")) op.attributes[kLiveDropoutAttribute] = ++number;
  }
}

}  // namespace hone::core
