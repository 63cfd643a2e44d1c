// Fits a model to what the app has and wants: other outputs, other input shapes and types, and
// preprocessing. The edits are ordinary operators, so an export keeps them.
//
// Parameters are promoted first, on the model as its file has it. No edit changes their names, so
// one checkpoint serves the model under any edits.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "transforms/edits/preprocess.h"
#include "transforms/fold_constants.h"
#include "transforms/promote_parameters.h"

namespace hone::core {

struct ModelEdits {
  std::vector<std::string> outputs = {};       // tensors that replace the model's own outputs
  std::vector<std::string> input_shapes = {};  // as input_spec.h reads them
  std::optional<int64_t> batch = {};           // may be kFreeExtent
  std::vector<Preprocessing> preprocessing = {};
};

// The model has been through add_outputs(edits.outputs), and then promotion.
void edit_model(PromotedModel& promoted, const ModelEdits& edits, const Evaluator& evaluate);

}  // namespace hone::core
