#include "graph/name_table.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace hone::core {
namespace {

constexpr size_t kFewestSlots = 64;

uint32_t hash_of(std::string_view name) {
  return static_cast<uint32_t>(std::hash<std::string_view>()(name));
}

}  // namespace

size_t NameSet::slot_for(std::string_view name, uint32_t hash) const {
  const auto name_at = [this](size_t number) {
    const size_t end = number + 1 < size() ? starts_[number + 1] : characters_.size();
    return std::string_view(characters_).substr(starts_[number], end - starts_[number]);
  };
  for (size_t index = hash;; ++index) {
    index &= slots_.size() - 1;
    const Slot slot = slots_[index];
    if (slot.number == kAbsent || (slot.hash == hash && name_at(slot.number) == name)) return index;
  }
}

int32_t NameSet::number_of(std::string_view name) const {
  return slots_.empty() ? kAbsent : slots_[slot_for(name, hash_of(name))].number;
}

void NameSet::grow() {
  std::vector<Slot> larger(std::max(4 * slots_.size(), kFewestSlots));
  const size_t mask = larger.size() - 1;
  for (const Slot slot : slots_) {
    if (slot.number == kAbsent) continue;
    size_t index = slot.hash & mask;
    while (larger[index].number != kAbsent) index = (index + 1) & mask;
    larger[index] = slot;
  }
  starts_.reserve(larger.size() / 2);
  slots_ = std::move(larger);
}

int32_t NameSet::add(std::string_view name) {
  if (2 * size() == slots_.size()) grow();
  const uint32_t hash = hash_of(name);
  Slot& slot = slots_[slot_for(name, hash)];
  if (slot.number == kAbsent) {
    characters_ += name;
    slot = {hash, static_cast<int32_t>(size())};
    starts_.push_back(characters_.size() - name.size());
  }
  return slot.number;
}

bool NameSet::insert(std::string_view name) {
  const size_t before = size();
  add(name);
  return size() > before;
}

void NameSet::insert(std::span<const std::string> names) {
  for (const std::string& name : names) add(name);
}

}  // namespace hone::core
