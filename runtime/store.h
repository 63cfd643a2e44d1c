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
#include "graph/name_table.h"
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

  // A copy of placed tensors in a device's memory. Programs change that one, and the store's own
  // falls behind until it is asked for.
  class Replica {
   public:
    virtual ~Replica() = default;
    [[nodiscard]] virtual bool is_ahead() const = 0;
    // Brings all of the store's tensors up to date, or none.
    virtual void write_back() = 0;
    // The tensor is about to move.
    virtual void forget(const Cell& cell) = 0;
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

  // Null until a backend sets one. Replacing it loses whatever it has not written back.
  [[nodiscard]] Replica* replica() const { return replica_.get(); }
  void set_replica(std::unique_ptr<Replica> replica) { replica_ = std::move(replica); }
  [[nodiscard]] bool is_behind() const { return replica_ && replica_->is_ahead(); }
  void catch_up() const;

  // The floats that each tensor would take up after place(states).
  [[nodiscard]] NameMap<int64_t> sizes_after(std::span<const Value> states) const;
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
  std::unique_ptr<Replica> replica_;
  bool needs_flush_ = false;
};

}  // namespace hone::core
