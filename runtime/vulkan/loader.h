// Opens the system's Vulkan loader when it is first needed, and finds the devices.
#pragma once

#include <volk.h>

#include <string_view>
#include <vector>

#include "runtime/vulkan/vulkan_backend.h"

namespace hone::core::vulkan {

struct Adapter {
  VkPhysicalDevice handle;
  VkPhysicalDeviceType type;
  VulkanDescription description;
  uint32_t queue_family;
  uint32_t timestamp_bits;  // 0 where there are no timestamps
  double timestamp_seconds;
  int64_t allocation_bytes;  // the most
  std::vector<const char*> extensions;
};

// Fails, saying what is missing, where there is no such device.
const Adapter& find_adapter(size_t index);

// Fails unless the result is a success. `action` goes on from "Vulkan could not".
void check(VkResult result, std::string_view action);

}  // namespace hone::core::vulkan
