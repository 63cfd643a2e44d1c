#include "runtime/vulkan/windows.h"

#include <algorithm>
#include <functional>

#include "runtime/buffer.h"

namespace hone::core::vulkan {
namespace {

constexpr int kWindowShift = 28;  // as in shaders/include/memory.glsl

int64_t window_floats(const VulkanLimits& limits) { return limits.binding_bytes / bytes_of(1); }

bool comes_before(const Range& a, const Range& b) {
  return a.buffer != b.buffer ? std::less()(a.buffer, b.buffer) : a.begin < b.begin;
}

Range joined(Range first, const Range& second) {
  first.floats = std::max(first.end(), second.end()) - first.begin;
  return first;
}

// Ranges that hold all of the slots' operands and need no more than `count` windows.
std::optional<std::vector<Range>> cover(const std::vector<Parameters::Slot>& slots, int count,
                                        const VulkanLimits& limits) {
  const auto windows = [&](const Range& range) {
    return divide_up(range.floats, window_floats(limits));
  };
  std::vector<Range> ranges;
  int64_t needed = 0;
  for (const Parameters::Slot& slot : slots) {
    Range range = slot.operand.range;
    const int64_t lead = range.begin % divide_up(limits.binding_alignment, bytes_of(1));
    range.begin -= lead;
    range.floats += lead;
    ranges.push_back(range);
    needed += windows(range);
  }
  std::sort(ranges.begin(), ranges.end(), comes_before);

  while (needed > count) {
    std::optional<size_t> closest;
    const auto gap = [&](size_t i) { return ranges[i + 1].begin - ranges[i].end(); };
    const auto saved = [&](size_t i) {
      return windows(ranges[i]) + windows(ranges[i + 1]) -
             windows(joined(ranges[i], ranges[i + 1]));
    };
    for (size_t i = 0; i + 1 < ranges.size(); ++i) {
      if (ranges[i].buffer != ranges[i + 1].buffer || (closest && gap(i) >= gap(*closest)))
        continue;
      if (saved(i) > 0) closest = i;
    }
    if (!closest) return std::nullopt;
    needed -= saved(*closest);
    ranges[*closest] = joined(ranges[*closest], ranges[*closest + 1]);
    ranges.erase(ranges.begin() + *closest + 1);
  }
  return ranges;
}

// Cuts the ranges into windows, and gives each slot its address.
std::vector<Range> assign(const std::vector<Range>& ranges,
                          const std::vector<Parameters::Slot>& slots, int64_t page,
                          Binding& binding) {
  std::vector<Range> windows;
  for (const Range& range : ranges) {
    for (const auto& [word, operand] : slots) {
      const Range& part = operand.range;
      if (part.buffer != range.buffer || part.begin < range.begin || part.end() > range.end()) {
        continue;
      }
      const int64_t offset = part.begin - range.begin;
      binding.words[word] = (windows.size() + offset / page) << kWindowShift | offset % page;
    }
    for (int64_t begin = range.begin; begin < range.end(); begin += page) {
      windows.push_back(
          {range.buffer, begin, std::min(page, range.end() - begin), range.is_written});
    }
    binding.is_paged |= range.floats > page;
  }
  return windows;
}

}  // namespace

int window_count(const VulkanLimits& limits, bool is_written) {
  const int writes = std::max(2, limits.storage_buffers / 4);
  return is_written ? writes : limits.storage_buffers - writes;
}

std::optional<Binding> bind_windows(const Parameters& parameters, const VulkanLimits& limits,
                                    bool may_spill) {
  Binding binding = {.words = parameters.words};
  for (const bool is_written : {false, true}) {
    std::vector<Parameters::Slot> slots = parameters.slots;
    std::erase_if(slots,
                  [&](const auto& slot) { return slot.operand.range.is_written != is_written; });
    std::stable_sort(slots.begin(), slots.end(), [](const auto& a, const auto& b) {
      return a.operand.range.floats < b.operand.range.floats;
    });
    const int count = window_count(limits, is_written);
    std::optional<std::vector<Range>> ranges;
    for (size_t spilled = 0; !(ranges = cover(slots, count, limits)); ++spilled) {
      if (!may_spill || spilled == slots.size()) return std::nullopt;
      Range& range = slots[spilled].operand.range;
      const Range copy = {nullptr, binding.spill_floats, range.floats, is_written};
      binding.spills.push_back({range, copy});
      binding.spill_floats += round_up(range.floats, kBlock);
      range = copy;
    }
    (is_written ? binding.writes : binding.reads) =
        assign(*ranges, slots, window_floats(limits), binding);
  }
  return binding;
}

}  // namespace hone::core::vulkan
