// Runs an itinerary on a store's state, in an arena that it borrows for one step:
//
//   program.start(arena, inputs);  // prepares, if the state has changed, and takes in the inputs
//   program.run();                 // changes no state, so the caller may still stop here
//   program.commit();
//
// Once warm, none of these allocates. The program owns only its constants and what it has prepared.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "graph/error.h"
#include "runtime/array_view.h"
#include "runtime/itinerary.h"
#include "runtime/store.h"

namespace hone::core {

inline void stop_if(const std::atomic<bool>* is_cancelled) {
  if (is_cancelled != nullptr && *is_cancelled)
    fail(ErrorKind::kCancelled, "the session is cancelled");
}

// What one step asks of a GPU.
struct Traffic {
  int64_t submissions = 0;
  int64_t dispatches = 0;
  int64_t barriers = 0;
  int64_t bytes_up = 0;
  int64_t bytes_down = 0;
};

class Program {
 public:
  virtual ~Program() = default;

  // `arena` is from the same backend, and has itinerary().arena_floats. `inputs` have the graph's
  // element counts once their channels are picked, are of any type, and may be read until the step
  // ends. Any further ones are ignored.
  virtual void start(Arena& arena, std::span<const ArrayView> inputs) = 0;
  // Calls stop_if() between kernels.
  virtual void run_unless(const std::atomic<bool>* is_cancelled) = 0;
  void run() { run_unless(nullptr); }
  virtual void commit() = 0;

  // As floats. Valid between start() and run().
  [[nodiscard]] virtual std::span<const float> input(size_t index) const = 0;
  // Valid after run(), until the arena is used again.
  [[nodiscard]] virtual std::span<const float> output(size_t index) const = 0;
  [[nodiscard]] const Shape& output_shape(size_t index) const { return output_shapes_[index]; }

  // For each call of the itinerary's step, its seconds in each run. Takes whole steps, commits
  // included, and then puts the state back.
  virtual std::vector<std::vector<double>> time_calls(Arena& arena,
                                                      std::span<const ArrayView> inputs,
                                                      int runs) = 0;

  // Valid once it has started.
  [[nodiscard]] virtual Traffic traffic() const { return {}; }

  [[nodiscard]] const Itinerary& itinerary() const { return itinerary_; }
  [[nodiscard]] int64_t kept_floats() const { return kept_floats_; }

 protected:
  Program(const Schedule& schedule, Itinerary itinerary, Store& store);

  // Calls `prepare` unless it has run since the state that it reads last changed.
  void prepare_if_stale(const auto& prepare) {
    // Versions only grow, so their sum changes when any of them does.
    uint64_t version = 0;
    for (const Store::Cell* cell : prepared_from_) version += cell->version;
    if (prepared_version_ == version) return;
    prepare();
    prepared_version_ = version;
  }

 private:
  Itinerary itinerary_;
  int64_t kept_floats_;
  std::vector<Shape> output_shapes_;
  std::vector<const Store::Cell*> prepared_from_;
  std::optional<uint64_t> prepared_version_;
};

}  // namespace hone::core
