// The cores that the CPU backend's kernels run on.
#pragma once

#include <cstdint>

#include "kernels/thread_pool.h"
#include "kernels/tiled/machine.h"
#include "kernels/tiled/scratch.h"
#include "runtime/buffer.h"

namespace hone::core {

class CpuDevice {
 public:
  explicit CpuDevice(const kernels::Machine& of)
      : machine(of), pool(of.threads), resident_(of.threads * resident_floats()) {}

  // What a kernel needs of the arena, if each of its threads needs `own_floats`.
  [[nodiscard]] int64_t arena_floats(int64_t own_floats) const {
    return own_floats <= resident_floats() ? 0 : machine.threads * own_floats;
  }
  [[nodiscard]] kernels::Scratch scratch(float* shared, float* arena, int64_t own_floats) const {
    if (arena_floats(own_floats) > 0) return {shared, arena, own_floats};
    return {shared, resident_.data(), resident_floats()};
  }

  kernels::Machine machine;
  kernels::ThreadPool pool;

 private:
  [[nodiscard]] int64_t resident_floats() const {
    return std::min<int64_t>(2 * machine.l2_floats, 512 << 10);
  }

  // Tiles that fit go here, not into the arena, and so stay in their core's cache between launches.
  Buffer resident_;
};

}  // namespace hone::core
