// The step before recording: joins lists, and gives each dispatch its windows.
#pragma once

#include <variant>
#include <vector>

#include "runtime/vulkan/recording.h"
#include "runtime/vulkan/windows.h"

namespace hone::core::vulkan {

struct BoundDispatch {
  Variant variant;
  int64_t groups;
  double cost;
  int call;
  Binding binding;
};

using BoundCommand = std::variant<BoundDispatch, Copy>;

// Leaves out what has nothing to do.
std::vector<BoundCommand> bind_commands(const std::vector<Command>& commands,
                                        const VulkanLimits& limits);

}  // namespace hone::core::vulkan
