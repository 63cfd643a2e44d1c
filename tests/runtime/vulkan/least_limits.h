#pragma once

#include <memory>

#include "runtime/vulkan/vulkan_backend.h"

namespace hone::core {

// On the guaranteed limits, with tiny bindings, and with dispatches and submissions that have to be
// cut.
inline std::unique_ptr<Backend> make_least_backend(int64_t binding_bytes) {
  return make_vulkan_backend({.lower_limits = [=](VulkanLimits& limits) {
    limits = {.binding_bytes = binding_bytes, .dispatch_groups = 23, .submission_flops = 1e6};
  }});
}

}  // namespace hone::core
