// Caffe2 in: a binary predict_net, and the init_net that fills its weights. The result is a
// verified model in ONNX's vocabulary, whose weights have the names and layouts of their blobs.
//
// A blob's name stands for the last value written to it; earlier ones are `blob#1`, `blob#2`. An
// operator with no translation keeps its type, in the domain "caffe2", so that the model can still
// be inspected, or cut ahead of it.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

#include "graph/model.h"

namespace hone::core {

Model read_caffe2(const std::filesystem::path& predict_net, const std::filesystem::path& init_net);

Model parse_caffe2(std::span<const std::byte> predict_net, std::span<const std::byte> init_net);

}  // namespace hone::core
