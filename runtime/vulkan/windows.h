// Fits a dispatch's operands into the storage buffers that a device lets it bind.
//
// Where bindings are plenty, each operand gets one, and hazards are known exactly. Otherwise
// neighbours share one. An operand that is longer than a binding takes several in a row. As the
// last resort, the smallest operands are copied side by side into a spill buffer.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/vulkan/dispatch.h"
#include "runtime/vulkan/vulkan_backend.h"

namespace hone::core::vulkan {

int window_count(const VulkanLimits& limits, bool is_written);

// Here, a range with no buffer lies in the spill buffer.
struct Binding {
  struct Spill {
    Range home;
    Range copy;
  };

  std::vector<uint32_t> words;  // the parameters, with the operands' addresses
  std::vector<Range> reads;     // by window
  std::vector<Range> writes;
  std::vector<Spill> spills;
  int64_t spill_floats = 0;
  bool is_paged = false;  // some operand may go on in the next window
};

// Nothing if it takes a spill that is not allowed, or if the operands together are larger than all
// bindings.
std::optional<Binding> bind_windows(const Parameters& parameters, const VulkanLimits& limits,
                                    bool may_spill);

}  // namespace hone::core::vulkan
