#include "runtime/vulkan/device.h"

#include <algorithm>

#include "graph/error.h"
#include "runtime/buffer.h"
#include "runtime/device_lost.h"

namespace hone::core::vulkan {
namespace {

constexpr VkMemoryPropertyFlags kLocal = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
constexpr VkMemoryPropertyFlags kMappable =
    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
// The host reads memory that it does not cache some twenty times slower.
constexpr VkMemoryPropertyFlags kCached = kMappable | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;

struct MemoryType {
  uint32_t index;
  bool is_mapped;
};

// Vulkan guarantees a type for the last of each list.
MemoryType choose_memory(const Device& device, uint32_t allowed, DeviceBuffer::Memory memory) {
  std::vector<VkMemoryPropertyFlags> wishes = {kLocal, 0};
  if (memory == DeviceBuffer::Memory::kHost) wishes = {kCached, kMappable};
  if (memory == DeviceBuffer::Memory::kUnified && device.limits().has_unified_memory) {
    wishes = {kLocal | kCached, kLocal | kMappable, kLocal, 0};
  }
  VkPhysicalDeviceMemoryProperties properties;
  vkGetPhysicalDeviceMemoryProperties(device.adapter().handle, &properties);
  for (const VkMemoryPropertyFlags wish : wishes) {
    for (uint32_t index = 0; index < properties.memoryTypeCount; ++index) {
      const VkMemoryPropertyFlags flags = properties.memoryTypes[index].propertyFlags;
      if ((allowed >> index & 1) != 0 && (flags & wish) == wish) {
        return {index, (wish & kMappable) != 0};
      }
    }
  }
  fail(ErrorKind::kUnsupported, "the Vulkan device has no memory for storage buffers");
}

}  // namespace

Device::Device(const VulkanOptions& options)
    : adapter_(find_adapter(options.device)), limits_(adapter_.description.limits) {
  if (options.lower_limits) options.lower_limits(limits_);
  const float priority = 0;  // the screen comes first
  const VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                         .queueFamilyIndex = adapter_.queue_family,
                                         .queueCount = 1,
                                         .pQueuePriorities = &priority};
  const VkPhysicalDeviceFeatures features = {.shaderStorageBufferArrayDynamicIndexing = VK_TRUE};
  const VkDeviceCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
      .queueCreateInfoCount = 1,
      .pQueueCreateInfos = &queue,
      .enabledExtensionCount = static_cast<uint32_t>(adapter_.extensions.size()),
      .ppEnabledExtensionNames = adapter_.extensions.data(),
      .pEnabledFeatures = &features};
  VkDevice device = VK_NULL_HANDLE;
  check(vkCreateDevice(adapter_.handle, &info, nullptr, &device), "open the device");
  device_.reset(device);
  vkGetDeviceQueue(device, adapter_.queue_family, 0, &queue_);
  fence_ = create(vkCreateFence, vkDestroyFence, {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO},
                  "create a fence");
}

void Device::submit(VkCommandBuffer commands) {
  const std::lock_guard lock(mutex_);
  finish_work();
  fail_if_lost();
  const VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                             .commandBufferCount = 1,
                             .pCommandBuffers = &commands};
  failure_ = vkQueueSubmit(queue_, 1, &info, *fence_);
  fail_if_lost();
  is_working_ = true;
}

void Device::wait() {
  const std::lock_guard lock(mutex_);
  finish_work();
  fail_if_lost();
}

void Device::settle() noexcept {
  const std::lock_guard lock(mutex_);
  finish_work();
}

void Device::finish_work() noexcept {
  if (!std::exchange(is_working_, false)) return;
  failure_ = vkWaitForFences(handle(), 1, &*fence_, VK_TRUE, UINT64_MAX);
  if (failure_ == VK_SUCCESS) failure_ = vkResetFences(handle(), 1, &*fence_);
}

void Device::fail_if_lost() const {
  if (failure_ == VK_SUCCESS) return;
  throw DeviceLost(text("the Vulkan device was lost (error ", static_cast<int>(failure_), ")"));
}

DeviceBuffer::DeviceBuffer(Device& device, int64_t floats, Memory memory)
    : device_(device), size_(floats) {
  const int64_t bytes = bytes_of(std::max(floats, kBlock));
  if (bytes > device.adapter().allocation_bytes) {
    fail(ErrorKind::kOutOfMemory, divide_up(bytes, 1 << 20), " MiB are more than the ",
         device.adapter().allocation_bytes >> 20,
         " that the Vulkan device allocates in one piece. ",
         "Set a memory budget, or use a smaller batch.");
  }
  buffer_ = device.create(
      vkCreateBuffer, vkDestroyBuffer,
      {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
       .size = static_cast<VkDeviceSize>(bytes),
       .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
                VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT},
      "create a buffer");
  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(device.handle(), *buffer_, &needs);
  const MemoryType type = choose_memory(device, needs.memoryTypeBits, memory);
  memory_ = device.create(vkAllocateMemory, vkFreeMemory,
                          {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size, type.index},
                          text("allocate ", divide_up(bytes, 1 << 20), " MiB"));
  check(vkBindBufferMemory(device.handle(), *buffer_, *memory_, 0), "bind memory");
  if (!type.is_mapped) return;
  void* address = nullptr;
  check(vkMapMemory(device.handle(), *memory_, 0, VK_WHOLE_SIZE, 0, &address), "map memory");
  mapped_ = static_cast<float*>(address);
}

}  // namespace hone::core::vulkan
