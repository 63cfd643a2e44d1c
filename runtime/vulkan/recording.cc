#include "runtime/vulkan/recording.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "graph/error.h"
#include "runtime/vulkan/bound_commands.h"
#include "runtime/vulkan/transfer.h"

namespace hone::core::vulkan {
namespace {

constexpr int64_t kUniformFloats = 4096;   // what every device can bind
constexpr int64_t kUniformAlignment = 64;  // and can start at

// Each range is compared with all since the last barrier, so there is one after this many.
constexpr size_t kMostUnordered = 4096;
constexpr VkPipelineStageFlags kStages =
    VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr VkAccessFlags kWrites = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
constexpr VkAccessFlags kAccesses =
    kWrites | VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT;

VkDeviceSize device_bytes(int64_t floats) { return static_cast<VkDeviceSize>(bytes_of(floats)); }

VkDescriptorBufferInfo describe_range(const Range& range) {
  return {range.buffer->handle(), device_bytes(range.begin), device_bytes(range.floats)};
}

// Workgroups that go in one vkCmdDispatch.
int64_t part_size(const BoundDispatch& dispatch, const VulkanLimits& limits) {
  const auto parts = static_cast<int64_t>(dispatch.cost / limits.submission_flops) + 1;
  return std::min(divide_up(dispatch.groups, parts), limits.dispatch_groups);
}

}  // namespace

class Recording::Recorder {
 public:
  Recorder(Recording& recording, Pipelines& pipelines, Timing timing)
      : recording_(recording),
        pipelines_(pipelines),
        device_(pipelines.device()),
        is_timed_(timing == Timing::kEachDispatch) {}

  void record_all(const std::vector<BoundCommand>& commands) {
    allocate(commands);
    begin_submission();
    if (is_timed_) vkCmdResetQueryPool(commands_, *recording_.timestamps_, 0, timestamp_count_);
    for (const BoundCommand& command : commands) {
      std::visit([this](const auto& each) { record(each); }, command);
    }
    barrier(VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
    check(vkEndCommandBuffer(commands_), "record commands");
    pipelines_.save_cache();
  }

 private:
  void allocate(const std::vector<BoundCommand>& commands) {
    recording_.pool_ = device_.create(vkCreateCommandPool, vkDestroyCommandPool,
                                      {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                       .queueFamilyIndex = device_.adapter().queue_family},
                                      "create a command pool");
    uint32_t sets = 0;
    int64_t words = kUniformFloats;
    int64_t spilled = 0;
    for (const BoundCommand& command : commands) {
      const auto* dispatch = std::get_if<BoundDispatch>(&command);
      if (dispatch == nullptr) continue;
      ++sets;
      words += round_up(std::ssize(dispatch->binding.words), kUniformAlignment);
      spilled = std::max(spilled, dispatch->binding.spill_floats);
      timestamp_count_ += 2 * divide_up(dispatch->groups, part_size(*dispatch, device_.limits()));
    }
    if (is_timed_) {
      recording_.timestamps_ = device_.create(vkCreateQueryPool, vkDestroyQueryPool,
                                              {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                               .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                               .queryCount = timestamp_count_},
                                              "create timestamps");
    }
    if (sets == 0) return;
    using enum DeviceBuffer::Memory;
    recording_.parameters_ = std::make_unique<DeviceBuffer>(device_, words, kUnified);
    recording_.spills_ = std::make_unique<DeviceBuffer>(device_, spilled, kDevice);
    const std::array<VkDescriptorPoolSize, 2> sizes = {
        {{VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, sets},
         {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, sets * device_.limits().storage_buffers}}};
    recording_.descriptors_ =
        device_.create(vkCreateDescriptorPool, vkDestroyDescriptorPool,
                       {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                        .maxSets = sets,
                        .poolSizeCount = sizes.size(),
                        .pPoolSizes = sizes.data()},
                       "create descriptors");
    upload_parameters(commands, words);
  }

  void upload_parameters(const std::vector<BoundCommand>& commands, int64_t words) {
    std::vector<float> all(words);
    float* next = all.data();
    for (const BoundCommand& command : commands) {
      const auto* dispatch = std::get_if<BoundDispatch>(&command);
      if (dispatch == nullptr) continue;
      const std::span<const uint32_t> own = dispatch->binding.words;
      std::memcpy(next, own.data(), own.size_bytes());
      next += round_up(std::ssize(own), kUniformAlignment);
    }
    upload(pipelines_, std::array{Transfer{all, recording_.parameters_.get(), 0}});
  }

  void begin_submission() {
    if (commands_ != VK_NULL_HANDLE) check(vkEndCommandBuffer(commands_), "record commands");
    const VkCommandBufferAllocateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
        .commandPool = *recording_.pool_,
        .commandBufferCount = 1};
    check(vkAllocateCommandBuffers(device_.handle(), &info, &commands_), "record commands");
    const VkCommandBufferBeginInfo begin = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    check(vkBeginCommandBuffer(commands_, &begin), "record commands");
    recording_.submissions_.push_back(commands_);
    cost_ = 0;
    barrier(kStages, kAccesses | VK_ACCESS_UNIFORM_READ_BIT);
  }

  void barrier(VkPipelineStageFlags stages, VkAccessFlags accesses) {
    const VkMemoryBarrier memory = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, kWrites, accesses};
    vkCmdPipelineBarrier(commands_, kStages, stages, 0, 1, &memory, 0, nullptr, 0, nullptr);
    unordered_.clear();
    ++recording_.barriers_;
  }

  // Before a command that touches these. A timed one overlaps with no other.
  void order(std::span<const Range> ranges) {
    const auto is_hazard = [&](const Range& earlier) {
      return is_timed_ || std::any_of(ranges.begin(), ranges.end(), [&](const Range& range) {
               return range.conflicts_with(earlier);
             });
    };
    if (unordered_.size() > kMostUnordered || std::ranges::any_of(unordered_, is_hazard)) {
      barrier(kStages, kAccesses);
    }
    unordered_.insert(unordered_.end(), ranges.begin(), ranges.end());
  }

  [[nodiscard]] Range resolved(Range range) const {
    if (range.buffer == nullptr) range.buffer = recording_.spills_.get();
    return range;
  }

  void record(const Copy& copy) {
    std::array ranges = {resolved(copy.from), resolved(copy.to)};
    auto& [from, to] = ranges;
    from.is_written = false;
    to.is_written = true;
    order(ranges);
    const VkBufferCopy region = {device_bytes(from.begin), device_bytes(to.begin),
                                 device_bytes(from.floats)};
    vkCmdCopyBuffer(commands_, from.buffer->handle(), to.buffer->handle(), 1, &region);
  }

  void record(const BoundDispatch& dispatch) {
    const Binding& binding = dispatch.binding;
    const std::vector<Range> windows = all_windows(binding);
    VkDescriptorSet set = describe(windows);
    next_word_ += round_up(std::ssize(binding.words), kUniformAlignment);
    VkPipeline pipeline = pipelines_.get(dispatch.variant, binding.is_paged);

    for (const auto& [home, copy] : binding.spills) record(Copy{home, copy});
    const int64_t size = part_size(dispatch, device_.limits());
    for (int64_t first = 0; first < dispatch.groups; first += size) {
      const auto groups = static_cast<uint32_t>(std::min(size, dispatch.groups - first));
      const double cost = dispatch.cost * groups / static_cast<double>(dispatch.groups);
      if (cost_ > 0 && cost_ + cost > device_.limits().submission_flops) begin_submission();
      cost_ += cost;
      order(windows);
      vkCmdBindPipeline(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
      vkCmdBindDescriptorSets(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, pipelines_.layout(), 0, 1,
                              &set, 0, nullptr);
      const auto first_group = static_cast<uint32_t>(first);
      vkCmdPushConstants(commands_, pipelines_.layout(), VK_SHADER_STAGE_COMPUTE_BIT, 0,
                         sizeof(first_group), &first_group);
      stamp();
      vkCmdDispatch(commands_, groups, 1, 1);
      stamp();
      if (is_timed_) recording_.timed_calls_.push_back(dispatch.call);
      ++recording_.dispatches_;
    }
    for (const auto& [home, copy] : binding.spills) {
      if (home.is_written) record(Copy{copy, home});
    }
  }

  // Every binding needs a buffer, so spare ones repeat the first.
  [[nodiscard]] std::vector<Range> all_windows(const Binding& binding) const {
    const Range first_read = binding.reads.empty() ? Range{recording_.parameters_.get(), 0, kBlock}
                                                   : binding.reads.front();
    std::vector<Range> windows = binding.reads;
    windows.resize(window_count(device_.limits(), false), first_read);
    windows.insert(windows.end(), binding.writes.begin(), binding.writes.end());
    windows.resize(device_.limits().storage_buffers, binding.writes.at(0));
    for (Range& window : windows) window = resolved(window);
    return windows;
  }

  [[nodiscard]] VkDescriptorSet describe(std::span<const Range> windows) const {
    VkDescriptorSetLayout layout = pipelines_.set_layout();
    const VkDescriptorSetAllocateInfo info = {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                              nullptr, *recording_.descriptors_, 1, &layout};
    VkDescriptorSet set = VK_NULL_HANDLE;
    check(vkAllocateDescriptorSets(device_.handle(), &info, &set), "create descriptors");

    std::vector buffers = {
        describe_range({recording_.parameters_.get(), next_word_, kUniformFloats})};
    std::transform(windows.begin(), windows.end(), std::back_inserter(buffers), describe_range);
    const VkDescriptorBufferInfo* next = buffers.data();
    for (const uint32_t number : {0, 1, 2}) {
      const uint32_t count = number == 0 ? 1 : window_count(device_.limits(), number == 2);
      const VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                          .dstSet = set,
                                          .dstBinding = number,
                                          .descriptorCount = count,
                                          .descriptorType = number == 0
                                                                ? VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER
                                                                : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                          .pBufferInfo = std::exchange(next, next + count)};
      vkUpdateDescriptorSets(device_.handle(), 1, &write, 0, nullptr);
    }
    return set;
  }

  void stamp() {
    if (!is_timed_) return;
    vkCmdWriteTimestamp(commands_, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, *recording_.timestamps_,
                        next_timestamp_++);
  }

  Recording& recording_;
  Pipelines& pipelines_;
  Device& device_;
  bool is_timed_;
  uint32_t timestamp_count_ = 1;  // a pool may not be empty

  VkCommandBuffer commands_ = VK_NULL_HANDLE;
  double cost_ = 0;               // of this submission
  std::vector<Range> unordered_;  // what was touched since the last barrier
  int64_t next_word_ = 0;
  uint32_t next_timestamp_ = 0;
};

Recording::Recording(Pipelines& pipelines, const std::vector<Command>& commands, Timing timing)
    : device_(pipelines.device()) {
  if (timing != Timing::kNone && device_.adapter().timestamp_bits == 0) {
    fail(ErrorKind::kUnsupported, "the Vulkan device has no timestamps to profile with");
  }
  const std::vector<BoundCommand> bound = bind_commands(commands, device_.limits());
  if (!bound.empty()) Recorder(*this, pipelines, timing).record_all(bound);
}

void Recording::submit(const std::atomic<bool>* is_cancelled) const {
  for (VkCommandBuffer commands : submissions_) {
    device_.wait();
    stop_if(is_cancelled);
    device_.submit(commands);
  }
}

void Recording::submit_and_wait(const std::atomic<bool>* is_cancelled) const {
  submit(is_cancelled);
  device_.wait();
}

std::vector<double> Recording::seconds_by_call(size_t calls) const {
  std::vector<double> seconds(calls);
  if (timed_calls_.empty()) return seconds;
  std::vector<uint64_t> ticks(2 * timed_calls_.size());
  check(vkGetQueryPoolResults(device_.handle(), *timestamps_, 0, ticks.size(),
                              std::span(ticks).size_bytes(), ticks.data(), sizeof(uint64_t),
                              VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
        "read timestamps");
  const Adapter& adapter = device_.adapter();
  const uint64_t valid = UINT64_MAX >> (64 - adapter.timestamp_bits);
  for (size_t i = 0; i < timed_calls_.size(); ++i) {
    const uint64_t elapsed = (ticks[2 * i + 1] - ticks[2 * i]) & valid;
    seconds[timed_calls_[i]] += static_cast<double>(elapsed) * adapter.timestamp_seconds;
  }
  return seconds;
}

void Recording::add_counts_to(Traffic& traffic) const {
  traffic.submissions += std::ssize(submissions_);
  traffic.dispatches += dispatches_;
  traffic.barriers += barriers_;
}

}  // namespace hone::core::vulkan
