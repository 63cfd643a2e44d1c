// Compiles a session's programs, keeps the latest few, and lends them their arenas: one for
// inference, and one for the rest, so that the two can run at once.
//
// It also holds the memory budget, which bounds the store, the programs and the arenas together.
// A program is planned as if it were alone with the store; the other arena, and then the programs
// that were used longest ago, give way when it runs.
#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/program.h"
#include "runtime/session/call.h"
#include "transforms/pipelines.h"

namespace hone::core {

// What a program needs if it is alone with the store, in floats.
struct Footprint {
  NameMap<int64_t> states;  // all of the store's, by name
  int64_t kept = 0;
  int64_t arena = 0;

  [[nodiscard]] int64_t total() const;
};

struct CachedProgram {
  Signature signature;
  std::unique_ptr<Program> program;
  std::vector<Labels> labels;
  Roster roster;
  std::vector<bool> gradients_expose_input;  // see finite_inputs.h
  std::vector<std::string> state_names;
  std::vector<std::string> output_names;  // where the graph gives any
};

class ProgramCache {
 public:
  // The store and the backend must outlive it.
  ProgramCache(Store& store, Backend& backend, std::optional<int64_t> budget_bytes);

  // Null if there is none. Allocates nothing.
  CachedProgram* find(const Call& call);
  // The program that was found last.
  void drop_found() { programs_.pop_front(); }
  // Places the graph's state in the store. Fails, giving the least budget that would do, where the
  // program cannot be made to fit.
  CachedProgram& add(const Call& call, LossGraph source);
  // For the program that was found or added last. Allocates only where the arena has to grow.
  Arena& lend_arena();

  // Whether that program, an inference, has its arena already.
  [[nodiscard]] bool has_arena() const;
  // Whether an inference can run while another program does.
  [[nodiscard]] bool infers_aside() const { return twin_ != nullptr; }

  // What add() would plan, or else the least that it could. Changes nothing.
  [[nodiscard]] Footprint measure(const Call& call, LossGraph source) const;
  // What the budget bounds.
  [[nodiscard]] int64_t held_floats() const;

  // Releases the arenas if the budget has no room beside them for passing copies of the store.
  void make_room_for_copies(int copies);
  // The same for one of its tensors at a time.
  void make_room_for_one_tensor();
  // To be called when the store has grown by other means than add().
  void enforce_budget();
  void clear();
  // Clears it, and compiles for this backend from now on.
  void switch_to(Backend& backend);

 private:
  struct Draft {
    Schedule schedule;
    Itinerary itinerary;
    Footprint footprint;
  };

  [[nodiscard]] Backend& backend_for(Mode mode) const {
    return mode == Mode::kInfer && twin_ ? *twin_ : *backend_;
  }
  [[nodiscard]] Draft draft(const Call& call, Graph graph, const Roster& roster) const;
  void drop_programs_that_cannot_fit(int64_t store_floats);
  void make_room(int64_t floats, size_t programs_to_spare);

  Store& store_;
  Backend* backend_;
  std::unique_ptr<Backend> twin_;  // for inference, where the backend has one
  int64_t budget_floats_;
  std::list<CachedProgram> programs_;  // the one used last comes first
  std::unique_ptr<Arena> training_arena_;
  std::unique_ptr<Arena> inference_arena_;
};

}  // namespace hone::core
