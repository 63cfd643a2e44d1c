// Commands that are recorded once, and submitted as often as wanted.
#pragma once

#include <atomic>
#include <memory>
#include <variant>
#include <vector>

#include "runtime/program.h"
#include "runtime/vulkan/pipelines.h"

namespace hone::core::vulkan {

struct Copy {
  Range from;
  Range to;
};

// All operands are in their buffers.
using Command = std::variant<Dispatch, Copy>;

// The commands take effect in order, and after all that was submitted before. There is a barrier
// only where one touches memory that another since the last barrier writes, or the other way
// round. The host can read the results once it has waited for the device.
class Recording {
 public:
  enum class Timing { kNone, kEachDispatch };

  Recording(Pipelines& pipelines, const std::vector<Command>& commands,
            Timing timing = Timing::kNone);
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording() { device_.settle(); }

  // Looks at the flag, if there is one, between submissions.
  void submit(const std::atomic<bool>* is_cancelled = nullptr) const;
  void submit_and_wait(const std::atomic<bool>* is_cancelled = nullptr) const;

  // Of the latest run of a timed recording, by Dispatch::call.
  [[nodiscard]] std::vector<double> seconds_by_call(size_t calls) const;
  // Leaves the bytes alone.
  void add_counts_to(Traffic& traffic) const;

 private:
  class Recorder;

  Device& device_;
  std::unique_ptr<DeviceBuffer> parameters_;
  std::unique_ptr<DeviceBuffer> spills_;
  Owned<VkDescriptorPool> descriptors_;
  Owned<VkQueryPool> timestamps_;
  Owned<VkCommandPool> pool_;
  std::vector<VkCommandBuffer> submissions_;
  std::vector<int> timed_calls_;  // for each pair of timestamps
  int64_t dispatches_ = 0;
  int64_t barriers_ = 0;
};

}  // namespace hone::core::vulkan
