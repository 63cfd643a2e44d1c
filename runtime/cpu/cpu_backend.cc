#include "runtime/cpu/cpu_backend.h"

#include "runtime/reference/reference_backend.h"

namespace hone::core {

std::unique_ptr<Backend> make_cpu_backend(int /*threads*/) { return make_reference_backend(); }

CpuDescription describe_cpu() { return {"CPU", std::string(describe_reference_backend()), 1}; }

}  // namespace hone::core
