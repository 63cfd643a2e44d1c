// A backend schedules a step graph, says what each launch needs, and makes a program of the plan.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "graph/launch.h"

namespace hone::core {

class Program;
class Store;
struct Itinerary;
struct Schedule;

// Where a launch finds its operands. Every buffer starts on a 64-byte boundary and is
// storage_size() floats long. Addresses may change between runs, so a kernel keeps none.
struct Memory {
  std::span<float* const> addresses;  // by ValueId; set for the launch's reads and writes
  float* scratch;
  // Scratch too, but the same for all of a program's launches, and as long as the most that one
  // needs. A thread that keeps to its own part finds that in its own cache.
  std::span<float> workspace;
  const std::atomic<bool>* is_cancelled = nullptr;  // for a kernel that stands for many

  // Null for kNoValue.
  float* operator[](ValueId value) const { return value == kNoValue ? nullptr : addresses[value]; }
};

struct Kernel {
  std::string name;                        // the algorithm, for profiles
  std::function<void(const Memory&)> run;  // a HostBackend's; allocates nothing
  int64_t scratch_floats = 0;
  int64_t workspace_floats = 0;  // a HostBackend's
  double flops = 0;              // that it really performs
};

// What the device can do at best, with all of the backend's threads.
struct Peak {
  double flops_per_second;
  double bytes_per_second;
};

// Memory on a backend's device, for what lasts no longer than a step.
class Arena {
 public:
  virtual ~Arena() = default;
  [[nodiscard]] virtual int64_t size() const = 0;  // in floats
};

class Backend {
 public:
  virtual ~Backend() = default;

  // Rewrites the graph as this backend wants it, gives each value its layout, and returns the
  // launches in an order in which they can run. Inputs and outputs keep their order and stay
  // row-major. A state value for which `is_settled` holds keeps the layout that it comes with; any
  // other gets the one that suits its readers, and the store has to follow.
  virtual std::vector<Launch> schedule(Graph& graph,
                                       const std::function<bool(const Value&)>& is_settled) = 0;

  // The kernel may refer to the backend, but not to the graph or the launch. What it writes does
  // not overlap what it reads.
  virtual Kernel compile(const Graph& graph, const Launch& launch) = 0;

  // The store must have placed the schedule's states, and must not move them while the program
  // lives. The backend must outlive its programs, its arenas and the store.
  virtual std::unique_ptr<Program> load(const Schedule& schedule, Itinerary itinerary,
                                        Store& store) = 0;
  virtual std::unique_ptr<Arena> allocate_arena(int64_t floats) = 0;

  // Whether a NaN or an infinity is sure to survive its arithmetic.
  [[nodiscard]] virtual bool propagates_nan() const = 0;

  // Another of its kind, whose programs can run on the same store while this one's do. Null where
  // programs have to take turns.
  [[nodiscard]] virtual std::unique_ptr<Backend> twin() const { return nullptr; }

  // Takes a fraction of a second.
  virtual Peak measure_peak() = 0;
};

}  // namespace hone::core
