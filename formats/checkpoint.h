// A training state as a safetensors file, which PyTorch and NumPy read too. The step count, the
// format version, the model's fingerprint and a checksum over everything go in its metadata.
// Reading refuses, with the reason, a damaged or foreign file (ErrorKind::kBadFile) and one of a
// newer format (ErrorKind::kUnsupported). The caller compares the fingerprint with its model's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "formats/file_parts.h"
#include "graph/tensor.h"

namespace hone::core {

struct Checkpoint {
  std::map<std::string, Tensor> tensors;  // float32; optimizer state is named "hone/..."
  int64_t step = 0;
  uint64_t model_fingerprint = 0;
  std::map<std::string, std::string> metadata;  // the caller's own; keys may not begin with "hone."
};

// `more` joins the checkpoint's own tensors. One of them exists at a time: each is made once for
// the checksum, and once for the file.
std::vector<std::byte> serialize_checkpoint(const Checkpoint& checkpoint, LazyTensors more = {});
// All or nothing, as write_file.
void write_checkpoint(const Checkpoint& checkpoint, const std::filesystem::path& path,
                      LazyTensors more = {});

Checkpoint parse_checkpoint(std::span<const std::byte> bytes);
Checkpoint read_checkpoint(const std::filesystem::path& path);

}  // namespace hone::core
