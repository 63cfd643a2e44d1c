// The files in which an ONNX model keeps its external data.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "graph/limits.h"

namespace hone::core::onnx {

class SideFiles {
 public:
  // A tensor's external_data: its location, and perhaps its offset and length.
  using Entries = std::map<std::string, std::string>;

  // `model_path` is empty for a model in memory, which can have none.
  explicit SideFiles(std::filesystem::path model_path) : model_path_(std::move(model_path)) {}

  // The bytes of a tensor of that size, from a regular file in the model's folder or below it.
  // Fails once the tensors add up to far more than their files.
  std::vector<std::byte> read(const Entries& entries, uint64_t size);

 private:
  std::filesystem::path model_path_;
  std::set<std::filesystem::path> files_;
  Allowance room_{limits::kGeneratedBytes};
};

}  // namespace hone::core::onnx
