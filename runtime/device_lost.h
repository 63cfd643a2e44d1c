#pragma once

#include <string>

#include "graph/error.h"

namespace hone::core {

// The one error that has to be acted on: the backend is of no more use, and nor is its state.
class DeviceLost : public Error {
 public:
  explicit DeviceLost(const std::string& message) : Error(ErrorKind::kIo, message) {}
};

}  // namespace hone::core
