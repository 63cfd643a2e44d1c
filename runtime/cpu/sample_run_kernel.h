// Runs a launch's parts (transforms/fusion/sample_runs.h) on one thread for each few samples.
#pragma once

#include <functional>

#include "runtime/backend.h"
#include "runtime/cpu/device.h"

namespace hone::core {

// `compile_part` gives kernels for one thread, which several threads may call at once.
Kernel compile_sample_run(const Graph& graph, const Launch& launch, CpuDevice& device,
                          const std::function<Kernel(const Graph&, const Launch&)>& compile_part);

}  // namespace hone::core
