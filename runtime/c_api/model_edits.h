// The part of hone_options that fits the model to the app.
#pragma once

#include "hone/hone.h"
#include "transforms/edits/edit_model.h"

namespace hone::core {

ModelEdits model_edits(const hone_options& options);

}  // namespace hone::core
