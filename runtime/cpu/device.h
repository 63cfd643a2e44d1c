// The cores that the CPU backend's kernels run on.
#pragma once

#include <span>

#include "kernels/thread_pool.h"
#include "kernels/tiled/machine.h"
#include "kernels/tiled/scratch.h"

namespace hone::core {

struct CpuDevice {
  explicit CpuDevice(const kernels::Machine& of) : machine(of), pool(of.threads) {}

  // The threads share the workspace evenly.
  [[nodiscard]] kernels::Scratch scratch(float* shared, std::span<float> workspace) const {
    return {shared, workspace.data(), std::ssize(workspace) / machine.threads};
  }

  kernels::Machine machine;
  kernels::ThreadPool pool;
  // A larger image outgrows the cores' own caches, so it is streamed out. That saves fetching its
  // memory, from the last cache or from another core, only to overwrite it.
  int64_t most_cached_floats = 512 << 10;
};

}  // namespace hone::core
