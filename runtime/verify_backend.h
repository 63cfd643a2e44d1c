// Holds a backend to the reference one, node by node.
//
// Each node is run again on the very inputs that the backend gave it. So errors do not pile up, a
// value near a kink misleads nobody, and the first node that differs is at fault.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "runtime/array_view.h"
#include "runtime/backend.h"
#include "runtime/store.h"

namespace hone::core {

struct Verification {
  int64_t nodes = 0;  // that were compared
  bool agrees = true;
  // The first that differs, or else the one that came nearest to that.
  std::string layer;
  std::string primitive;
  double error = 0;  // relative, in the root mean square
};

// Holds every value of the step at once. `inputs` are as for Program::start.
Verification verify_backend(const Graph& graph, Backend& backend, std::span<const ArrayView> inputs,
                            const NamedTensors& state);

}  // namespace hone::core
