#include "runtime/vulkan/loader.h"

#include <algorithm>
#include <array>
#include <bit>
#include <optional>
#include <string>
#include <volk.c>

#include "graph/error.h"
#include "runtime/device_lost.h"

namespace hone::core {
namespace vulkan {
namespace {

// Drivers that are layered on another API, as on Apple's devices, have to be asked for.
constexpr const char* kPortabilityEnumeration = "VK_KHR_portability_enumeration";
constexpr const char* kPortabilitySubset = "VK_KHR_portability_subset";

struct DeviceType {
  VkPhysicalDeviceType type;
  std::string_view name;
  int64_t busy_threads;
};

// The most promising first.
constexpr std::array<DeviceType, 5> kDeviceTypes = {{
    {VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, "discrete GPU", 65536},
    {VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU, "integrated GPU", 8192},
    {VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU, "virtual GPU", 8192},
    {VK_PHYSICAL_DEVICE_TYPE_OTHER, "accelerator", 8192},
    {VK_PHYSICAL_DEVICE_TYPE_CPU, "software", 512},
}};

const DeviceType* find_type(VkPhysicalDeviceType type) {
  return std::find_if(kDeviceTypes.begin(), kDeviceTypes.end() - 1,
                      [&](const DeviceType& each) { return each.type == type; });
}

// Calls one of Vulkan's listing functions for the count, and again for the items.
template <typename Item>
std::vector<Item> enumerate(auto function, auto... arguments) {
  uint32_t count = 0;
  function(arguments..., &count, nullptr);
  std::vector<Item> items(count);
  function(arguments..., &count, items.data());
  items.resize(count);
  return items;
}

std::vector<const char*> if_offered(const char* name, auto function, auto... arguments) {
  for (const auto& offered : enumerate<VkExtensionProperties>(function, arguments..., nullptr)) {
    if (std::string_view(offered.extensionName) == name) return {name};
  }
  return {};
}

VulkanLimits limits_of(const VkPhysicalDeviceProperties& properties) {
  const VkPhysicalDeviceLimits& limits = properties.limits;
  const bool is_integrated = properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;
  // An operand's word has room for no more than 16 windows of 1 GiB.
  return {
      .storage_buffers =
          static_cast<int>(std::min(limits.maxPerStageDescriptorStorageBuffers, 16U)),
      .binding_bytes = std::bit_floor(std::min(limits.maxStorageBufferRange, 1U << 30)),
      .binding_alignment = static_cast<int64_t>(limits.minStorageBufferOffsetAlignment),
      .dispatch_groups = limits.maxComputeWorkGroupCount[0],
      .has_large_tiles = !is_integrated && limits.maxComputeWorkGroupInvocations >= 256 &&
                         limits.maxComputeWorkGroupSize[0] >= 256 &&
                         limits.maxComputeSharedMemorySize >= 17 << 10,
      .has_unified_memory = is_integrated || properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU,
      .busy_threads = find_type(properties.deviceType)->busy_threads};
}

std::optional<Adapter> examine(VkPhysicalDevice handle) {
  VkPhysicalDeviceProperties properties;
  VkPhysicalDeviceFeatures features;
  vkGetPhysicalDeviceProperties(handle, &properties);
  vkGetPhysicalDeviceFeatures(handle, &features);
  const auto families =
      enumerate<VkQueueFamilyProperties>(vkGetPhysicalDeviceQueueFamilyProperties, handle);
  const auto family = std::find_if(families.begin(), families.end(), [](const auto& each) {
    return (each.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0;
  });
  if (properties.apiVersion < VK_API_VERSION_1_1 || family == families.end() ||
      features.shaderStorageBufferArrayDynamicIndexing == VK_FALSE) {
    return std::nullopt;
  }
  VkPhysicalDeviceMaintenance3Properties allocation = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES};
  VkPhysicalDeviceProperties2 chain = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &allocation};
  vkGetPhysicalDeviceProperties2(handle, &chain);
  return Adapter{
      .handle = handle,
      .type = properties.deviceType,
      .description = {properties.deviceName,
                      text(find_type(properties.deviceType)->name, ", Vulkan ",
                           VK_API_VERSION_MAJOR(properties.apiVersion), ".",
                           VK_API_VERSION_MINOR(properties.apiVersion)),
                      limits_of(properties)},
      .queue_family = static_cast<uint32_t>(family - families.begin()),
      .timestamp_bits = family->timestampValidBits,
      .timestamp_seconds = properties.limits.timestampPeriod * 1e-9,
      .allocation_bytes =
          static_cast<int64_t>(std::min<uint64_t>(allocation.maxMemoryAllocationSize, INT64_MAX)),
      .extensions = if_offered(kPortabilitySubset, vkEnumerateDeviceExtensionProperties, handle)};
}

struct Installation {
  std::vector<Adapter> adapters;
  std::string_view lack;  // the reason, should there be none
};

Installation open_installation() {
  if (volkInitialize() != VK_SUCCESS) return {.lack = "this system has no Vulkan loader"};
  const VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                         .pEngineName = "hone",
                                         .apiVersion = VK_API_VERSION_1_1};
  const std::vector<const char*> extensions =
      if_offered(kPortabilityEnumeration, vkEnumerateInstanceExtensionProperties);
  VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                               .pApplicationInfo = &application,
                               .enabledExtensionCount = static_cast<uint32_t>(extensions.size()),
                               .ppEnabledExtensionNames = extensions.data()};
  if (!extensions.empty()) info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
  VkInstance instance = VK_NULL_HANDLE;
  if (vkCreateInstance(&info, nullptr, &instance) != VK_SUCCESS) {
    return {.lack = "this system has no driver for Vulkan 1.1"};
  }
  volkLoadInstance(instance);

  Installation found = {.lack = "no device has Vulkan 1.1 and indexed arrays of storage buffers"};
  for (VkPhysicalDevice handle :
       enumerate<VkPhysicalDevice>(vkEnumeratePhysicalDevices, instance)) {
    if (std::optional<Adapter> adapter = examine(handle)) found.adapters.push_back(*adapter);
  }
  std::stable_sort(
      found.adapters.begin(), found.adapters.end(),
      [](const Adapter& a, const Adapter& b) { return find_type(a.type) < find_type(b.type); });
  return found;
}

// The instance is never destroyed, as a session may be closed while the process exits.
const Installation& installation() {
  static const auto* const opened = new Installation(open_installation());
  return *opened;
}

}  // namespace

const Adapter& find_adapter(size_t index) {
  const auto& [adapters, lack] = installation();
  if (adapters.empty()) {
    fail(ErrorKind::kUnsupported, "there is no usable Vulkan device: ", lack,
         ". Use the CPU backend.");
  }
  if (index >= adapters.size()) {
    fail(ErrorKind::kInvalidArgument, "there is no Vulkan device ", index, ". The last is number ",
         adapters.size() - 1, ".");
  }
  return adapters[index];
}

void check(VkResult result, std::string_view action) {
  if (result >= VK_SUCCESS) return;
  if (result == VK_ERROR_DEVICE_LOST) throw DeviceLost("the Vulkan device was lost");
  if (result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY) {
    fail(ErrorKind::kOutOfMemory, "Vulkan could not ", action, ": out of memory");
  }
  fail(ErrorKind::kUnsupported, "Vulkan could not ", action, ": error ", static_cast<int>(result));
}

}  // namespace vulkan

std::vector<VulkanDescription> describe_vulkan_devices() {
  std::vector<VulkanDescription> descriptions;
  for (const auto& adapter : vulkan::installation().adapters) {
    descriptions.push_back(adapter.description);
  }
  return descriptions;
}

}  // namespace hone::core
