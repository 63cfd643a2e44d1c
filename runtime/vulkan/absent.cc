// In place of the backend, in a build without HONE_USE_VULKAN.
#include "graph/error.h"
#include "runtime/vulkan/vulkan_backend.h"

namespace hone::core {

std::vector<VulkanDescription> describe_vulkan_devices() { return {}; }

std::unique_ptr<Backend> make_vulkan_backend(const VulkanOptions& /*options*/) {
  fail(ErrorKind::kUnsupported, "this build of hone has no Vulkan backend. Use the CPU backend, ",
       "or build it with HONE_USE_VULKAN.");
}

}  // namespace hone::core
