#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "graph/tensor.h"

namespace hone::core {

// A dense row-major array that belongs to someone else, at any alignment.
struct ArrayView {
  DataType type = DataType::kFloat32;
  std::span<const int64_t> shape = {};
  std::span<const std::byte> bytes = {};  // empty where only the type and the shape matter
  std::string_view name = {};
};

}  // namespace hone::core
