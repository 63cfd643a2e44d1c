#include "runtime/vulkan/bound_commands.h"

#include <algorithm>
#include <span>

#include "graph/error.h"

namespace hone::core::vulkan {
namespace {

constexpr size_t kMostEntries = 500;  // as in shaders/include/list.glsl

bool entries_conflict(const Dispatch& a, const Dispatch& b) {
  for (const Parameters::Slot& one : a.entry->slots) {
    for (const Parameters::Slot& other : b.entry->slots) {
      if (one.operand.range.conflicts_with(other.operand.range)) return true;
    }
  }
  return false;
}

bool can_join(std::span<const Dispatch* const> list, const Dispatch& next) {
  const Dispatch& first = *list.front();
  return list.size() < kMostEntries && first.entry && next.variant == first.variant &&
         next.parameters == first.parameters &&
         std::none_of(list.begin(), list.end(),
                      [&](const Dispatch* each) { return entries_conflict(*each, next); });
}

// One dispatch, or those of a list, which is halved until its parts fit the bindings.
void bind_list(std::span<const Dispatch* const> list, const VulkanLimits& limits,
               std::vector<BoundCommand>& bound) {
  if (list.empty()) return;
  const Dispatch& first = *list.front();
  BoundDispatch whole = {.variant = first.variant, .call = first.call};
  Parameters parameters = first.parameters;
  if (first.entry) parameters.add(list.size());
  for (const Dispatch* each : list) {
    if (each->entry) {
      Parameters entry = *each->entry;
      entry.words.front() = whole.groups;
      parameters.add(entry);
    }
    whole.groups += each->groups;
    whole.cost += each->cost;
  }

  if (std::optional<Binding> binding = bind_windows(parameters, limits, list.size() == 1)) {
    whole.binding = std::move(*binding);
    bound.emplace_back(std::move(whole));
  } else if (list.size() > 1) {
    bind_list(list.first(list.size() / 2), limits, bound);
    bind_list(list.subspan(list.size() / 2), limits, bound);
  } else {
    fail(ErrorKind::kUnsupported, "a layer's tensors are larger than the ", limits.storage_buffers,
         " bindings of ", limits.binding_bytes >> 20,
         " MiB that the Vulkan device gives a shader. ",
         "Use a smaller batch, or the CPU backend.");
  }
}

}  // namespace

std::vector<BoundCommand> bind_commands(const std::vector<Command>& commands,
                                        const VulkanLimits& limits) {
  std::vector<BoundCommand> bound;
  std::vector<const Dispatch*> list;
  for (const Command& command : commands) {
    const auto* dispatch = std::get_if<Dispatch>(&command);
    if (dispatch != nullptr && dispatch->groups == 0) continue;
    if (!list.empty() && (dispatch == nullptr || !can_join(list, *dispatch))) {
      bind_list(list, limits, bound);
      list.clear();
    }
    if (dispatch != nullptr) {
      list.push_back(dispatch);
    } else if (const Copy& copy = std::get<Copy>(command); copy.from.floats > 0) {
      bound.emplace_back(copy);
    }
  }
  bind_list(list, limits, bound);
  return bound;
}

}  // namespace hone::core::vulkan
