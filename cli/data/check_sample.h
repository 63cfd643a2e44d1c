#pragma once

#include <cstdint>
#include <string_view>

#include "cli/data/element_type.h"
#include "cli/data/npy.h"
#include "cli/refusal.h"

namespace hone::cli {

// Refuses the first value of the sample that `is_valid` rejects.
void check_sample(NpyArray& array, int64_t sample, const auto& is_valid, std::string_view rule) {
  const ElementType& element = element_type(array.type());
  const auto bytes = array.gather({&sample, 1}).bytes();
  for (size_t offset = 0; offset < bytes.size(); offset += element.size) {
    const double value = element.read(&bytes[offset]);
    if (!is_valid(value)) {
      refuse("{}: sample {} holds {}, but {}", array.path().string(), sample, value, rule);
    }
  }
}

}  // namespace hone::cli
