// AddressSanitizer sees an arena as one object. The fuzzers' build tells it that a kernel may touch
// only its own operands and scratch there.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "runtime/buffer.h"
#include "runtime/itinerary.h"

// NOLINTBEGIN(readability-identifier-naming): the sanitizer's names.
extern "C" void __asan_poison_memory_region(const volatile void* first, size_t bytes);
extern "C" void __asan_unpoison_memory_region(const volatile void* first, size_t bytes);
// NOLINTEND(readability-identifier-naming)

namespace hone::core {

#if defined(HONE_FENCE_ARENAS)
inline constexpr bool kFencesArenas = true;
#else
inline constexpr bool kFencesArenas = false;
#endif

// While it lasts, all of an arena is out of bounds but for the parts that are opened.
class ArenaFence {
 public:
  ArenaFence(const float* end, int64_t floats) : first_(end - floats), end_(end) {
    __asan_poison_memory_region(first_, bytes_of(floats));
  }
  ArenaFence(const ArenaFence&) = delete;
  ArenaFence& operator=(const ArenaFence&) = delete;
  ~ArenaFence() { open(first_, end_ - first_); }

  void open(const float* part, int64_t floats) const {
    if (part >= first_ && part < end_) __asan_unpoison_memory_region(part, bytes_of(floats));
  }

 private:
  const float* first_;
  const float* end_;
};

// Makes each kernel run inside a fence.
inline void fence_kernels(const Schedule& schedule, Itinerary& itinerary) {
  for (size_t index = 0; index < schedule.launches.size(); ++index) {
    std::vector<std::pair<ValueId, int64_t>> operands;
    for (const auto* values : {&schedule.launches[index].reads, &schedule.launches[index].writes}) {
      for (const ValueId value : *values) {
        operands.emplace_back(value, schedule.floats(schedule.owners[value]));
      }
    }
    Kernel& kernel = itinerary.launches[index].kernel;
    kernel.run = [operands, inner = kernel, arena = itinerary.arena_floats](const Memory& memory) {
      const ArenaFence fence(std::to_address(memory.workspace.end()), arena);
      for (const auto& [value, floats] : operands) fence.open(memory[value], floats);
      fence.open(memory.scratch, inner.scratch_floats);
      fence.open(memory.workspace.data(), std::ssize(memory.workspace));
      inner.run(memory);
    };
  }
}

}  // namespace hone::core
