// An open device, its one queue, and its memory.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string_view>
#include <utility>

#include "runtime/backend.h"
#include "runtime/vulkan/loader.h"

namespace hone::core::vulkan {

// An object of a device, destroyed with this.
template <typename Handle>
class Owned {
 public:
  using Destroy = void(VKAPI_PTR*)(VkDevice, Handle, const VkAllocationCallbacks*);

  Owned() = default;
  Owned(VkDevice device, Handle handle, Destroy destroy)
      : device_(device), handle_(handle), destroy_(destroy) {}
  Owned(Owned&& other) noexcept { *this = std::move(other); }
  Owned& operator=(Owned&& other) noexcept {
    std::swap(device_, other.device_);
    std::swap(handle_, other.handle_);
    std::swap(destroy_, other.destroy_);
    return *this;
  }
  ~Owned() {
    if (destroy_ != nullptr) destroy_(device_, handle_, nullptr);
  }

  const Handle& operator*() const { return handle_; }

 private:
  VkDevice device_ = VK_NULL_HANDLE;
  Handle handle_ = VK_NULL_HANDLE;
  Destroy destroy_ = nullptr;
};

class Device {
 public:
  explicit Device(const VulkanOptions& options);

  [[nodiscard]] VkDevice handle() const { return device_.get(); }
  [[nodiscard]] const Adapter& adapter() const { return adapter_; }
  [[nodiscard]] const VulkanLimits& limits() const { return limits_; }

  // `action` is as for check().
  template <typename Handle, typename Info>
  Owned<Handle> create(VkResult(VKAPI_PTR* function)(VkDevice, const Info*,
                                                     const VkAllocationCallbacks*, Handle*),
                       typename Owned<Handle>::Destroy destroy,
                       const std::type_identity_t<Info>& info, std::string_view action) const {
    Handle made = VK_NULL_HANDLE;
    check(function(handle(), &info, nullptr, &made), action);
    return {handle(), made, destroy};
  }

  // Waits for the work before, and then starts this. A failure of either of these two may have left
  // state half changed, so the device counts as lost from then on.
  void submit(VkCommandBuffer commands);
  void wait();
  // For destructors. A failure is kept for the next of those calls.
  void settle() noexcept;

 private:
  struct Destroy {
    void operator()(VkDevice device) const { vkDestroyDevice(device, nullptr); }
  };

  void finish_work() noexcept;
  void fail_if_lost() const;

  const Adapter& adapter_;
  VulkanLimits limits_;
  std::unique_ptr<VkDevice_T, Destroy> device_;
  VkQueue queue_ = VK_NULL_HANDLE;
  Owned<VkFence> fence_;

  std::mutex mutex_;
  bool is_working_ = false;
  VkResult failure_ = VK_SUCCESS;
};

// An allocation of its own. A program makes only a handful.
class DeviceBuffer {
 public:
  enum class Memory {
    kDevice,
    kUnified,  // the device's, and mapped where that costs it no speed
    kHost,     // mapped
  };

  DeviceBuffer(Device& device, int64_t floats, Memory memory);
  DeviceBuffer(const DeviceBuffer&) = delete;
  DeviceBuffer& operator=(const DeviceBuffer&) = delete;
  ~DeviceBuffer() { device_.settle(); }

  [[nodiscard]] VkBuffer handle() const { return *buffer_; }
  [[nodiscard]] int64_t size() const { return size_; }
  [[nodiscard]] float* mapped() const { return mapped_; }  // or null

 private:
  Device& device_;
  int64_t size_;
  Owned<VkDeviceMemory> memory_;
  Owned<VkBuffer> buffer_;
  float* mapped_ = nullptr;
};

// Programs know their commands to be out of date by the buffer's end.
struct DeviceArena final : Arena {
  DeviceArena(Device& device, int64_t floats)
      : buffer(std::make_shared<DeviceBuffer>(device, floats, DeviceBuffer::Memory::kDevice)) {}
  [[nodiscard]] int64_t size() const override { return buffer->size(); }

  std::shared_ptr<DeviceBuffer> buffer;
};

}  // namespace hone::core::vulkan
