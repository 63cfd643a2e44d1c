// ONNX out: one self-contained file with the model's own opsets, names and metadata. Equal models
// give equal bytes.
#pragma once

#include <cstddef>
#include <filesystem>
#include <vector>

#include "graph/model.h"

namespace hone::core {

// Fails where the model exceeds protobuf's limit of 2 GiB.
std::vector<std::byte> serialize_onnx(const Model& model);

// All or nothing, as write_file.
void write_onnx(const Model& model, const std::filesystem::path& path);

}  // namespace hone::core
