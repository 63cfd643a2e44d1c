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
};

}  // namespace hone::core
