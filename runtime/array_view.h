#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "graph/tensor.h"

namespace hone::core {

// A row-major array that belongs to someone else, at any alignment.
struct ArrayView {
  DataType type = DataType::kFloat32;
  std::span<const int64_t> shape = {};
  std::span<const std::byte> bytes = {};  // empty where only the type and the shape matter
  std::string_view name = {};
  // In bytes, where rows, which are the last two axes, have gaps between them; otherwise 0. Then
  // `bytes` ends with the last row.
  size_t row_stride = 0;
};

}  // namespace hone::core
