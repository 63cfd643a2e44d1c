// Sets of names, and values by name, for the passes that look up every name of a model.
//
// They are flat: a standard container's node for each name leaves the heap in pieces, which every
// later pass over a large model pays for. Nothing can be taken out.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace hone::core {

// Numbers names from 0, as they come.
class NameSet {
 public:
  static constexpr int32_t kAbsent = -1;

  [[nodiscard]] int32_t number_of(std::string_view name) const;
  [[nodiscard]] bool contains(std::string_view name) const { return number_of(name) != kAbsent; }
  [[nodiscard]] size_t size() const { return starts_.size(); }

  // Returns its number, old or new.
  int32_t add(std::string_view name);
  // Whether it is new.
  bool insert(std::string_view name);
  void insert(std::span<const std::string> names);

 private:
  struct Slot {
    uint32_t hash = 0;
    int32_t number = kAbsent;
  };

  // The name's, or the empty one where it would go.
  [[nodiscard]] size_t slot_for(std::string_view name, uint32_t hash) const;
  void grow();

  std::string characters_;
  std::vector<size_t> starts_;  // by number
  std::vector<Slot> slots_;     // a power of two, at most half in use
};

// A reference to a value lasts until the next name is added.
template <typename T>
class NameMap {
 public:
  [[nodiscard]] bool contains(std::string_view name) const { return names_.contains(name); }
  // Null where it is absent.
  [[nodiscard]] const T* find(std::string_view name) const {
    const int32_t number = names_.number_of(name);
    return number == NameSet::kAbsent ? nullptr : &values_[number];
  }
  [[nodiscard]] T value_or(std::string_view name, const T& fallback = {}) const {
    const T* value = find(name);
    return value != nullptr ? *value : fallback;
  }
  [[nodiscard]] const T& at(std::string_view name) const {
    return values_.at(names_.number_of(name));
  }
  [[nodiscard]] std::span<const T> values() const { return values_; }

  T& operator[](std::string_view name) {
    const int32_t number = names_.add(name);
    values_.resize(names_.size());
    return values_[number];
  }

 private:
  NameSet names_;
  std::vector<T> values_;
};

}  // namespace hone::core
