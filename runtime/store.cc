#include "runtime/store.h"

#include <algorithm>
#include <utility>

#include "graph/error.h"

namespace hone::core {
namespace {

int64_t floats_for(const Value& state) { return storage_size(state.shape, state.layout); }

void expect_shape(const std::string& name, const Shape& held, const Shape& given) {
  if (held != given) {
    fail(ErrorKind::kInternal, "state \"", name, "\" is ", to_string(held), ", not ",
         to_string(given));
  }
}

}  // namespace

int64_t Store::Entry::floats() const {
  return round_up(buffer ? storage_size(shape, layout) : element_count(shape), kBlock);
}

Store::Store(NamedTensors&& tensors) {
  for (auto& [name, tensor] : tensors) {
    Entry& held = entries_[name];
    held.shape = tensor.shape();
    held.pending = std::move(tensor);
  }
}

const Store::Entry& Store::entry(const std::string& name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) fail(ErrorKind::kInternal, "there is no state \"", name, "\"");
  return found->second;
}

std::vector<std::string> Store::names() const {
  std::vector<std::string> names;
  names.reserve(entries_.size());
  for (const auto& [name, held] : entries_) names.push_back(name);
  return names;
}

bool Store::differs_from_file(const std::string& name) const {
  return entry(name).cell.version > 0;
}

void Store::catch_up() const {
  if (is_behind()) replica_->write_back();
}

Tensor Store::read(const std::string& name) const {
  const Entry& held = entry(name);
  if (held.pending) return *held.pending;
  catch_up();
  std::vector<std::byte> bytes(bytes_of(element_count(held.shape)));
  rearrange(held.shape, held.cell.data, held.layout, reinterpret_cast<float*>(bytes.data()),
            Layout::row_major(held.shape));
  return {DataType::kFloat32, held.shape, std::move(bytes)};
}

void Store::write(NamedTensors&& tensors) {
  std::map<std::string, Entry> added;
  for (const auto& [name, tensor] : tensors) {
    if (contains(name)) {
      expect_shape(name, shape(name), tensor.shape());
    } else {
      added[name].shape = tensor.shape();
    }
  }
  catch_up();
  // Nothing below can fail.
  entries_.merge(added);
  for (auto& [name, tensor] : tensors) {
    Entry& held = entries_.find(name)->second;
    held.pending = std::move(tensor);
    ++held.cell.version;
  }
  needs_flush_ = true;
}

void Store::flush() {
  if (!needs_flush_) return;
  for (auto& [name, held] : entries_) {
    if (!held.pending || !held.buffer) continue;
    rearrange(held.shape, held.pending->floats().data(), Layout::row_major(held.shape),
              held.cell.data, held.layout);
    held.pending.reset();
  }
  needs_flush_ = false;
  trim_heap();
}

const Layout* Store::layout(const std::string& name) const {
  const auto found = entries_.find(name);
  return found != entries_.end() && found->second.buffer ? &found->second.layout : nullptr;
}

bool Store::would_move(const Value& state) const {
  const Layout* held = layout(state.name);
  return held != nullptr && !same_places(state.shape, *held, state.layout);
}

void Store::place(std::span<const Value> states) {
  std::vector<const Value*> arriving;
  int64_t total = 0;
  for (const Value& state : states) {
    if (contains(state.name)) expect_shape(state.name, shape(state.name), state.shape);
    if (layout(state.name) != nullptr && !would_move(state)) continue;
    arriving.push_back(&state);
    total += floats_for(state);
  }
  if (arriving.empty()) return;
  catch_up();

  const auto buffer = std::make_shared<Buffer>(total);
  float* next = buffer->data();
  needs_flush_ = true;
  for (const Value* state : arriving) {
    Entry placed = {state->shape, std::nullopt, buffer, state->layout, {.data = next}};
    next += floats_for(*state);
    const auto [position, is_new] = entries_.try_emplace(state->name);
    Entry& held = position->second;
    if (!is_new && !held.pending) {
      rearrange(held.shape, held.cell.data, held.layout, placed.cell.data, placed.layout);
    }
    if (replica_) replica_->forget(held.cell);
    if (held.buffer) held.buffer->abandon(held.cell.data, held.floats());
    placed.pending = std::move(held.pending);
    placed.cell.version = held.cell.version;
    held = std::move(placed);
  }
  flush();
}

NameMap<int64_t> Store::sizes_after(std::span<const Value> states) const {
  NameMap<int64_t> sizes;
  for (const auto& [name, held] : entries_) sizes[name] = held.floats();
  for (const Value& state : states) sizes[state.name] = floats_for(state);
  return sizes;
}

int64_t Store::floats() const {
  int64_t total = 0;
  for (const auto& [name, held] : entries_) total += held.floats();
  return total;
}

}  // namespace hone::core
