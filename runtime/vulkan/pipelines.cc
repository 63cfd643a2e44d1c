#include "runtime/vulkan/pipelines.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <string>
#include <system_error>

#include "formats/file.h"
#include "formats/hasher.h"
#include "graph/error.h"
#include "runtime/vulkan/windows.h"

namespace hone::core::vulkan {
namespace {

// The file is this mark, a checksum, and the driver's data. A driver knows whether that is its own,
// but some crash on data that was cut short.
constexpr std::string_view kCacheMark = "hone pipelines 1";
constexpr size_t kCacheHeaderBytes = kCacheMark.size() + sizeof(uint64_t);

std::string cache_header(std::string_view data) {
  Hasher hasher;
  hasher.add(data);
  const uint64_t checksum = hasher.result();
  return std::string(kCacheMark).append(reinterpret_cast<const char*>(&checksum), sizeof checksum);
}

// Some other file is refused, as it would be overwritten.
std::string read_cache(const std::filesystem::path& path) {
  std::error_code is_missing;
  if (!std::filesystem::exists(path, is_missing)) return {};
  const std::vector<std::byte> bytes = read_file(path);
  const std::string_view file = as_characters(bytes);
  if (!kCacheMark.starts_with(file.substr(0, kCacheMark.size()))) {
    fail(ErrorKind::kInvalidArgument, "\"", path.string(),
         "\" is not a pipeline cache, and is never overwritten. Choose another path.");
  }
  const std::string_view data = file.substr(std::min(file.size(), kCacheHeaderBytes));
  return std::string(file.starts_with(cache_header(data)) ? data : "");
}

}  // namespace

Pipelines::Pipelines(Device& device, std::filesystem::path cache_file)
    : device_(device), cache_file_(std::move(cache_file)) {
  const std::string cached = read_cache(cache_file_);
  cache_ = device.create(vkCreatePipelineCache, vkDestroyPipelineCache,
                         {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                          .initialDataSize = cached.size(),
                          .pInitialData = cached.empty() ? nullptr : cached.data()},
                         "create a pipeline cache");
  const auto windows = [&](bool is_written) {
    return static_cast<uint32_t>(window_count(device.limits(), is_written));
  };
  const std::array<VkDescriptorSetLayoutBinding, 3> bindings = {{
      {0, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT},
      {1, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, windows(false), VK_SHADER_STAGE_COMPUTE_BIT},
      {2, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, windows(true), VK_SHADER_STAGE_COMPUTE_BIT},
  }};
  set_layout_ = device.create(vkCreateDescriptorSetLayout, vkDestroyDescriptorSetLayout,
                              {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                               .bindingCount = bindings.size(),
                               .pBindings = bindings.data()},
                              "create a descriptor layout");
  const VkPushConstantRange first_group = {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(uint32_t)};
  layout_ = device.create(vkCreatePipelineLayout, vkDestroyPipelineLayout,
                          {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                           .setLayoutCount = 1,
                           .pSetLayouts = &*set_layout_,
                           .pushConstantRangeCount = 1,
                           .pPushConstantRanges = &first_group},
                          "create a pipeline layout");
}

VkPipeline Pipelines::get(const Variant& variant, bool is_paged) {
  auto found = pipelines_.find({variant, is_paged});
  if (found == pipelines_.end()) {
    found = pipelines_.emplace(std::pair(variant, is_paged), create(variant, is_paged)).first;
  }
  return *found->second;
}

Owned<VkPipeline> Pipelines::create(const Variant& variant, bool is_paged) const {
  const std::span<const uint32_t> code = spirv_of(variant.shader);
  const Owned module = device_.create(vkCreateShaderModule, vkDestroyShaderModule,
                                      {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                       .codeSize = code.size_bytes(),
                                       .pCode = code.data()},
                                      "load a shader");
  const VulkanLimits& limits = device_.limits();
  const int page_bits =
      std::countr_zero(static_cast<uint64_t>(limits.binding_bytes) / sizeof(float));
  // By constant_id.
  const std::array<int32_t, 8> constants = {
      window_count(limits, false), window_count(limits, true),
      is_paged ? page_bits : 0,    variant.threads,
      variant.threads_across,      variant.blocks_down,
      variant.blocks_across,       variant.is_backward ? 1 : 0};
  std::array<VkSpecializationMapEntry, constants.size()> entries = {};
  for (uint32_t id = 0; id < entries.size(); ++id) entries[id] = {id, 4 * id, sizeof(int32_t)};
  const VkSpecializationInfo specialization = {entries.size(), entries.data(), sizeof(constants),
                                               constants.data()};
  const VkComputePipelineCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = *module,
                .pName = "main",
                .pSpecializationInfo = &specialization},
      .layout = *layout_};
  VkPipeline pipeline = VK_NULL_HANDLE;
  check(vkCreateComputePipelines(device_.handle(), *cache_, 1, &info, nullptr, &pipeline),
        "compile a shader");
  return {device_.handle(), pipeline, vkDestroyPipeline};
}

void Pipelines::save_cache() {
  if (cache_file_.empty() || std::exchange(saved_count_, pipelines_.size()) == pipelines_.size()) {
    return;
  }
  size_t size = 0;
  if (vkGetPipelineCacheData(device_.handle(), *cache_, &size, nullptr) != VK_SUCCESS) return;
  std::string data(size, '\0');
  if (vkGetPipelineCacheData(device_.handle(), *cache_, &size, data.data()) != VK_SUCCESS) return;
  data.resize(size);
  data.insert(0, cache_header(data));
  try {
    write_file(cache_file_, std::as_bytes(std::span(data)));
  } catch (const Error&) {
    // A full disk should not stop training.
  }
}

}  // namespace hone::core::vulkan
