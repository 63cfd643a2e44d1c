// Creates each pipeline when it is first used. All have one layout: a uniform block, the windows to
// read, the windows to write, and the first workgroup's number as a push constant.
#pragma once

#include <filesystem>
#include <map>
#include <utility>

#include "runtime/vulkan/device.h"
#include "runtime/vulkan/dispatch.h"

namespace hone::core::vulkan {

class Pipelines {
 public:
  // A cache file that is missing or damaged, or that cannot be written, only costs time.
  Pipelines(Device& device, std::filesystem::path cache_file);

  VkPipeline get(const Variant& variant, bool is_paged);
  // Does nothing unless a pipeline was created since the last call.
  void save_cache();

  [[nodiscard]] Device& device() const { return device_; }
  [[nodiscard]] VkDescriptorSetLayout set_layout() const { return *set_layout_; }
  [[nodiscard]] VkPipelineLayout layout() const { return *layout_; }

 private:
  [[nodiscard]] Owned<VkPipeline> create(const Variant& variant, bool is_paged) const;

  Device& device_;
  std::filesystem::path cache_file_;
  Owned<VkPipelineCache> cache_;
  Owned<VkDescriptorSetLayout> set_layout_;
  Owned<VkPipelineLayout> layout_;
  std::map<std::pair<Variant, bool>, Owned<VkPipeline>> pipelines_;
  size_t saved_count_ = 0;
};

}  // namespace hone::core::vulkan
