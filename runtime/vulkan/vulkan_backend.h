// The GPU backend. A step's weights, optimizer state and activations stay on the device, and its
// commands are recorded once and replayed. docs/vulkan.md describes the design.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "runtime/backend.h"

namespace hone::core {

// What hone uses of a device, its quirks included. The defaults are what Vulkan guarantees, and
// what suits a phone.
struct VulkanLimits {
  int storage_buffers = 4;
  int64_t binding_bytes = 128 << 20;  // a power of two
  int64_t binding_alignment = 256;
  int64_t dispatch_groups = 65535;
  bool has_large_tiles = false;  // 256 threads, 17 KiB of shared memory, and registers to spare
  bool has_unified_memory = false;
  int64_t busy_threads = 8192;  // with fewer in a dispatch, part of it idles
  // Adreno ends a submission after 2 s. This takes a slow one a fifth of that.
  double submission_flops = 2e10;
  // Of the device's state over the host's copy: the most training that the device's loss costs.
  std::chrono::seconds longest_lead{30};
};

struct VulkanDescription {
  std::string name;
  std::string kind;  // "integrated GPU, Vulkan 1.3"
  VulkanLimits limits;
};

// The devices that hone can use, the most promising first. Empty where there is no Vulkan.
std::vector<VulkanDescription> describe_vulkan_devices();

struct VulkanOptions {
  size_t device = 0;                          // in that list
  std::filesystem::path pipeline_cache = {};  // a file, or empty for none
  std::function<void(VulkanLimits&)> lower_limits = {};
};

// Fails, saying what is missing, where there is no such device.
std::unique_ptr<Backend> make_vulkan_backend(const VulkanOptions& options);

}  // namespace hone::core
