// The part that is common to backends whose kernels are functions on the host's memory.
#pragma once

#include <memory>

#include "runtime/backend.h"
#include "runtime/buffer.h"

namespace hone::core {

struct HostArena final : Arena {
  explicit HostArena(int64_t floats) : buffer(floats) {}
  [[nodiscard]] int64_t size() const override { return buffer.size(); }

  Buffer buffer;
};

class HostBackend : public Backend {
 public:
  std::unique_ptr<Program> load(const Schedule& schedule, Itinerary itinerary, Store& store) final;
  std::unique_ptr<Arena> allocate_arena(int64_t floats) final;
  [[nodiscard]] bool propagates_nan() const final { return true; }
};

}  // namespace hone::core
