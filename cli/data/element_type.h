// The element types of tensors, and NumPy's names for them.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "hone/hone.hpp"

namespace hone::cli {

struct ElementType {
  hone_type type;
  std::string_view name;
  std::string_view npy_code;  // with no byte order; empty where NumPy lacks the type
  size_t size;
  bool floating;
  double (*read)(const std::byte* element);  // in the host's byte order
};

const ElementType& element_type(hone_type type);

// "f4" gives float32.
std::optional<hone_type> type_of_npy_code(std::string_view code);

}  // namespace hone::cli
