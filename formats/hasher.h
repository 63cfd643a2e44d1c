// XXH3 over a sequence of values. Whatever has a length is preceded by it, so that different
// sequences never give the same bytes. The results are stored in files: this encoding is part of
// the checkpoint format.
#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "formats/bytes.h"
#include "formats/file_parts.h"
#include "graph/tensor.h"

namespace hone::core {

class Hasher {
 public:
  Hasher() { XXH3_64bits_reset(&state_); }

  void add(int64_t value) { XXH3_64bits_update(&state_, &value, sizeof value); }
  void add(float value) { XXH3_64bits_update(&state_, &value, sizeof value); }
  void add_count(size_t count) { add(static_cast<int64_t>(count)); }

  void add(std::string_view characters) {
    add_count(characters.size());
    XXH3_64bits_update(&state_, characters.data(), characters.size());
  }

  void add(const Tensor& tensor) {
    add(static_cast<int64_t>(tensor.type()));
    add(tensor.shape());
    add(as_characters(tensor.bytes()));
  }

  void add(const LazyTensor& tensor) { add(tensor.make()); }

  void add(const Integers& values) { add_list(values); }
  template <typename T>
  void add(const std::vector<T>& values) {
    add_list(values);
  }

  template <typename T>
  void add(const std::map<std::string, T>& values) {
    add_count(values.size());
    for (const auto& [name, value] : values) {
      add(name);
      add(value);
    }
  }

  [[nodiscard]] uint64_t result() const { return XXH3_64bits_digest(&state_); }

 private:
  void add_list(const auto& values) {
    add_count(values.size());
    for (const auto& value : values) add(value);
  }

  XXH3_state_t state_ = {};
};

}  // namespace hone::core
