// ONNX in. The result is verified, has its operators sorted and owns its weights. Operators are
// not interpreted: one that hone can't run is read like any other, Constant included. Only a
// call of one of the model's own functions is replaced, by the function's body.
//
// A cut, empty or foreign file is ErrorKind::kBadFile; what a Model can't hold (string or sparse
// tensors, sequences as inputs) is ErrorKind::kUnsupported.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

#include "graph/model.h"

namespace hone::core {

// External data is read from the model's folder or below it, and from nowhere else.
Model read_onnx(const std::filesystem::path& path);

// Bytes in memory have no folder, so external data is refused.
Model parse_onnx(std::span<const std::byte> bytes);

}  // namespace hone::core
