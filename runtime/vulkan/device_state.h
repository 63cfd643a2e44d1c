// The device's copy of a store. Steps change only this; the store's own tensors are what a session
// falls back to if the device is lost.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <span>

#include "runtime/store.h"
#include "runtime/vulkan/pipelines.h"

namespace hone::core::vulkan {

class DeviceState final : public Store::Replica {
 public:
  struct Tensor {
    Store::Cell* cell;
    int64_t floats;
    std::shared_ptr<DeviceBuffer> buffer = {};
    int64_t offset = 0;
    std::optional<uint64_t> version = {};  // the cell's, when they were last the same tensor
    bool is_ahead = false;
  };

  explicit DeviceState(Pipelines& pipelines) : pipelines_(pipelines) {}

  // For each cell and size, its tensor, which stays valid until it is forgotten. Those that are new
  // share one buffer.
  std::vector<Tensor*> place(std::span<const Tensor> wanted);
  // Uploads those that the host has changed, and writes back if that is due.
  void refresh(std::span<Tensor* const> tensors);
  void note_commit(std::span<Tensor* const> changed);

  [[nodiscard]] bool is_ahead() const override { return ahead_since_.has_value(); }
  void write_back() override;
  void forget(const Store::Cell& cell) override { tensors_.erase(&cell); }

 private:
  using Clock = std::chrono::steady_clock;

  Pipelines& pipelines_;
  std::map<const Store::Cell*, Tensor> tensors_;
  std::optional<Clock::time_point> ahead_since_;
};

}  // namespace hone::core::vulkan
