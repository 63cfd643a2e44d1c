// Moves whole tensors between the host and the device, outside of a step.
#pragma once

#include <cstdint>
#include <span>

#include "runtime/vulkan/pipelines.h"

namespace hone::core::vulkan {

// Floats on the host, and their place on the device.
struct Transfer {
  std::span<float> host;
  const DeviceBuffer* buffer;
  int64_t offset;
};

// These wait for the device, and stage only what is not mapped. A download that fails has changed
// nothing on the host.
void upload(Pipelines& pipelines, std::span<const Transfer> transfers);
void download(Pipelines& pipelines, std::span<const Transfer> transfers);

}  // namespace hone::core::vulkan
