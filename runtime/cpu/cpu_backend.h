// The tuned backend: fused kernels on the CPU's vector units and cores.
#pragma once

#include <memory>
#include <string>

#include "kernels/tiled/machine.h"
#include "runtime/backend.h"

namespace hone::core {

// With `threads` 0, one for each performance core.
std::unique_ptr<Backend> make_cpu_backend(int threads);
std::unique_ptr<Backend> make_cpu_backend_for(const kernels::Machine& machine);

struct CpuDescription {
  std::string name;
  std::string instruction_set;  // that the kernels use here
  int performance_cores;
};

CpuDescription describe_cpu();

}  // namespace hone::core
