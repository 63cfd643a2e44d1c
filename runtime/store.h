// The one owner of a session's state: weights, running statistics and optimizer slots, by name.
//
// A tensor is held as it came until a program first needs it. It is then placed, in the layout that
// the program's backend chose, in a buffer that it shares with all that were placed with it, and
// the original is dropped. Whatever fails here leaves every tensor's value as it was.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "runtime/buffer.h"

namespace hone::core {

using NamedTensors = std::map<std::string, Tensor>;

class Store {
 public:
  // A placed tensor, as programs see it.
  struct Cell {
    float* data = nullptr;
    uint64_t version = 0;  // grows with each change, from 0 for the model file's value
  };

  Store() = default;
  // Float32 tensors, as the model file has them.
  explicit Store(NamedTensors&& tensors);

  [[nodiscard]] std::vector<std::string> names() const;
  [[nodiscard]] const Shape& shape(const std::string& name) const { return entry(name).shape; }
  [[nodiscard]] bool contains(const std::string& name) const { return entries_.contains(name); }
  [[nodiscard]] bool differs_from_file(const std::string& name) const;
  // Row-major.
  [[nodiscard]] Tensor read(const std::string& name) const;
  // Replaces or adds all of the tensors, or none. Programs see them after flush().
  void write(NamedTensors&& tensors);
  // Costs one test unless something was written.
  void flush();

  // Null until the tensor is placed.
  [[nodiscard]] const Layout* layout(const std::string& name) const;
  // Whether placing `state` changes an address that programs may hold.
  [[nodiscard]] bool would_move(const Value& state) const;
  // Gives each state value's tensor that value's layout. A new name starts as zeros.
  void place(std::span<const Value> states);
  // Of a placed tensor. Valid as long as the store.
  Cell& cell(const std::string& name) { return entries_.at(name).cell; }

  // The floats that each tensor would take up after place(states).
  [[nodiscard]] std::map<std::string, int64_t> sizes_after(std::span<const Value> states) const;
  [[nodiscard]] int64_t floats() const;

 private:
  struct Entry {
    Shape shape;
    std::optional<Tensor> pending;   // the value, until it has been copied to its place
    std::shared_ptr<Buffer> buffer;  // null until it is placed
    Layout layout;
    Cell cell;

    [[nodiscard]] int64_t floats() const;
  };

  [[nodiscard]] const Entry& entry(const std::string& name) const;

  std::map<std::string, Entry> entries_;
  bool needs_flush_ = false;
};

}  // namespace hone::core
