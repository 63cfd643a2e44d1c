#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "graph/error.h"

namespace hone::core {

// For a message: "a, b, c". Of a long list it gives the first few dozen, and counts the rest.
class NameList {
 public:
  void add(std::string_view name) {
    if (++count_ <= kMostListed) listed_.append(count_ > 1 ? ", " : "").append(name);
  }

  [[nodiscard]] bool empty() const { return count_ == 0; }
  [[nodiscard]] std::string str() const {
    return count_ > kMostListed ? text(listed_, " and ", count_ - kMostListed, " more") : listed_;
  }

 private:
  static constexpr size_t kMostListed = 64;

  std::string listed_;
  size_t count_ = 0;
};

}  // namespace hone::core
