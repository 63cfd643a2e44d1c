// The safetensors container: the length of a JSON header, the header, and the tensors' bytes end to
// end. See https://github.com/huggingface/safetensors#format.
#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "formats/file.h"
#include "graph/tensor.h"

namespace hone::core {

struct Safetensors {
  std::map<std::string, Tensor> tensors;
  std::map<std::string, std::string> metadata;
};

// Fails on text that is not UTF-8, which JSON can't hold.
FileParts encode_safetensors(const LazyTensors& tensors,
                             const std::map<std::string, std::string>& metadata);
std::vector<std::byte> serialize_safetensors(const Safetensors& contents);

// Any fault in the contents is ErrorKind::kBadFile.
Safetensors read_safetensors(InputFile& file);
Safetensors parse_safetensors(std::span<const std::byte> bytes);

}  // namespace hone::core
