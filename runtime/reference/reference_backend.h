// The reference backend: row-major values, one node a launch, plain loops on one thread, and
// matrix products on OpenBLAS where that is built in. It is the oracle for the tuned backends, and
// the baseline for their speed.
#pragma once

#include <memory>
#include <string_view>

#include "runtime/backend.h"

namespace hone::core {

std::unique_ptr<Backend> make_reference_backend();

// What its matrix products run on: "OpenBLAS" or "plain loops".
std::string_view describe_reference_backend();

}  // namespace hone::core
