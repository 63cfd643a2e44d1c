// The cores that the CPU backend's kernels run on.
#pragma once

#include <cstdint>

#include "kernels/thread_pool.h"
#include "kernels/tiled/machine.h"
#include "kernels/tiled/scratch.h"

namespace hone::core {

struct CpuDevice {
  explicit CpuDevice(const kernels::Machine& of) : machine(of), pool(of.threads) {}

  kernels::Machine machine;
  kernels::ThreadPool pool;
};

}  // namespace hone::core
