// Runs an itinerary on a store's state, in an arena that it borrows for one step:
//
//   program.start(arena, inputs);  // prepares, if the state has changed, and takes in the inputs
//   program.run();                 // changes no state, so the caller may judge the outputs and
//   stop program.commit();
//
// None of these allocates. The program owns only its constants and what it has prepared.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "runtime/array_view.h"
#include "runtime/itinerary.h"
#include "runtime/store.h"

namespace hone::core {

class Program {
 public:
  // The store must have placed the schedule's states, and must not move them while this lives.
  Program(const Schedule& schedule, Itinerary itinerary, Store& store);

  // `arena` has itinerary().arena_floats, on a 64-byte boundary. `inputs` have the graph's element
  // counts once their channels are picked, are of any type, and may be read until the step ends.
  // Any further ones are ignored.
  void start(float* arena, std::span<const ArrayView> inputs);
  void run();
  void commit();

  // As floats. Valid between start() and run().
  [[nodiscard]] std::span<const float> input(size_t index) const { return read(inputs_[index]); }
  // Valid after run(), until the arena is used again.
  [[nodiscard]] std::span<const float> output(size_t index) const { return read(outputs_[index]); }
  [[nodiscard]] const Shape& output_shape(size_t index) const { return outputs_[index].shape; }

  // Makes one of the itinerary's calls, for those who time them. It counts no change of state.
  void call(const Itinerary::Call& call);
  // The memory that a commit changes.
  [[nodiscard]] std::vector<std::span<float>> changed_memory() const;

  [[nodiscard]] const Itinerary& itinerary() const { return itinerary_; }
  [[nodiscard]] int64_t kept_floats() const { return kept_.size(); }

 private:
  struct Operand {
    ValueId value;
    Shape shape;
    int64_t size;
  };
  struct ChangedState {
    Store::Cell* cell;
    int64_t floats;
  };

  [[nodiscard]] std::span<const float> read(const Operand& operand) const {
    return {addresses_[operand.value], static_cast<size_t>(operand.size)};
  }
  void prepare();
  void take_in(const Itinerary::Input& input, const ArrayView& array);

  Itinerary itinerary_;
  Store* store_;
  std::vector<Operand> inputs_;
  std::vector<Operand> outputs_;
  std::vector<const Store::Cell*> prepared_from_;
  std::vector<ChangedState> changed_;
  Buffer kept_;

  std::optional<uint64_t> prepared_version_;
  std::vector<float*> addresses_;  // by ValueId
  float* arena_ = nullptr;
};

}  // namespace hone::core
