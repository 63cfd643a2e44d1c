#pragma once

#include "transforms/model_index.h"

namespace hone::core {

// The mark: an integer attribute of a Dropout, which never reaches a file.
inline constexpr char kLiveDropoutAttribute[] = "hone.live";

// Marks each Dropout as one that drops. Unmarked, it passes its input on.
inline void use_dropout(Model& model) {
  for (Operator& op : model.operators) {
    if (is_operator(&op, "Dropout")) op.attributes[kLiveDropoutAttribute] = int64_t{1};
  }
}

}  // namespace hone::core
