// A step graph as a backend has scheduled it, with its launches sorted into three phases:
//
//   prepare  what depends only on constants and on state that this graph leaves alone, such as
//            folded and packed weights. It needs running only after that state has changed.
//   run      all else that changes no state.
//   commit   what changes state.
//
// A view is in none of them: it is another name for the memory of its owner.
#pragma once

#include <functional>
#include <vector>

#include "runtime/backend.h"

namespace hone::core {

struct Schedule {
  Graph graph;
  std::vector<Launch> launches;
  ValueIds owners;  // by ValueId; the value itself unless it is a view

  // Indices into `launches`.
  std::vector<int> prepare;
  std::vector<int> run;
  std::vector<int> commit;

  // Owners, each listed once.
  ValueIds states;          // all that it uses
  ValueIds prepared_from;   // the states that `prepare` reads
  ValueIds changed_states;  // by `commit`
  ValueIds kept;            // the constants, and the results of `prepare` that are used

  [[nodiscard]] int64_t floats(ValueId value) const;
  [[nodiscard]] int64_t kept_floats() const;
  [[nodiscard]] std::vector<Value> state_values() const;
};

// `is_settled` is as for Backend::schedule.
Schedule make_schedule(Graph graph, Backend& backend,
                       const std::function<bool(const Value&)>& is_settled);

}  // namespace hone::core
