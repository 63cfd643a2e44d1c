#include "runtime/host_backend.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "kernels/float_mode.h"
#include "runtime/arena_fence.h"
#include "runtime/program.h"
#include "runtime/read_array.h"

namespace hone::core {
namespace {

struct ChangedState {
  Store::Cell* cell;
  int64_t floats;
};

// Puts state back as it was when this was made.
class Rollback {
 public:
  explicit Rollback(std::span<const ChangedState> states) : states_(states) {
    int64_t total = 0;
    for (const auto& [cell, floats] : states_) total += floats;
    saved_ = Buffer(total);
    float* next = saved_.data();
    for (const auto& [cell, floats] : states_) next = std::copy_n(cell->data, floats, next);
  }
  Rollback(const Rollback&) = delete;
  Rollback& operator=(const Rollback&) = delete;
  ~Rollback() {
    const float* next = saved_.data();
    for (const auto& [cell, floats] : states_) {
      std::copy_n(next, floats, cell->data);
      next += floats;
    }
  }

 private:
  std::span<const ChangedState> states_;
  Buffer saved_;
};

class HostProgram final : public Program {
 public:
  HostProgram(const Schedule& schedule, Itinerary itinerary, Store& store)
      : Program(schedule, std::move(itinerary), store),
        store_(store),
        kept_(schedule.kept_floats()),
        addresses_(schedule.owners.size()) {
    const Graph& graph = schedule.graph;
    const auto size = [&](ValueId value) { return element_count(graph.values[value].shape); };
    for (const ValueId input : graph.inputs) inputs_.push_back({input, size(input)});
    for (const ValueId output : graph.outputs) outputs_.push_back({output, size(output)});

    const auto cell = [&](ValueId state) { return &store.cell(graph.values[state].name); };
    for (const ValueId state : schedule.states) addresses_[state] = cell(state)->data;
    for (const ValueId state : schedule.changed_states) {
      changed_.push_back({cell(state), schedule.floats(state)});
    }

    float* next = kept_.data();
    for (const ValueId value : schedule.kept) {
      const std::span<const float> constant = graph.values[value].constant.floats();
      std::copy(constant.begin(), constant.end(), next);
      addresses_[value] = next;
      next += schedule.floats(value);
    }
    for (size_t value = 0; value < addresses_.size(); ++value) {
      addresses_[value] = addresses_[schedule.owners[value]];
    }
  }

  void start(Arena& arena, std::span<const ArrayView> inputs) override {
    arena_ = static_cast<HostArena&>(arena).buffer.data();
    store_.flush();
    prepare_if_stale([&] { call_all(itinerary().prepare); });
    for (size_t i = 0; i < inputs_.size(); ++i) take_in(itinerary().inputs[i], inputs[i]);
  }

  void run_unless(const std::atomic<bool>* is_cancelled) override {
    call_all(std::span(itinerary().step).first(itinerary().commit_start), is_cancelled);
  }

  void commit() override {
    call_all(std::span(itinerary().step).subspan(itinerary().commit_start));
    for (const ChangedState& state : changed_) ++state.cell->version;
  }

  [[nodiscard]] std::span<const float> input(size_t index) const override {
    return read(inputs_[index]);
  }
  [[nodiscard]] std::span<const float> output(size_t index) const override {
    return read(outputs_[index]);
  }

  std::vector<std::vector<double>> time_calls(Arena& arena, std::span<const ArrayView> inputs,
                                              int runs) override {
    using Clock = std::chrono::steady_clock;
    const std::vector<Itinerary::Call>& calls = itinerary().step;
    std::vector<std::vector<double>> seconds(calls.size(), std::vector<double>(runs));
    start(arena, inputs);
    const Rollback rollback(changed_);
    const kernels::FlushDenormals flush_denormals;
    run();  // untimed, as it may be the first to touch the arena

    for (int turn = 0; turn < runs; ++turn) {
      start(arena, inputs);
      Clock::time_point begin = Clock::now();
      for (size_t i = 0; i < calls.size(); ++i) {
        call(calls[i]);
        const Clock::time_point end = Clock::now();
        seconds[i][turn] = std::chrono::duration<double>(end - begin).count();
        begin = end;
      }
    }
    return seconds;
  }

 private:
  struct Operand {
    ValueId value;
    int64_t size;
  };

  [[nodiscard]] std::span<const float> read(const Operand& operand) const {
    return {addresses_[operand.value], static_cast<size_t>(operand.size)};
  }

  void take_in(const Itinerary::Input& input, const ArrayView& array) {
    float* address = arena_ + input.offset;
    if (input.is_read_in_place && array.type == DataType::kFloat32 && array.row_stride == 0 &&
        input.picks.empty() &&
        reinterpret_cast<uintptr_t>(array.bytes.data()) % alignof(float) == 0) {
      // No launch writes to an input.
      address = const_cast<float*>(reinterpret_cast<const float*>(array.bytes.data()));
    } else {
      read_array(array, input.picks, address);
    }
    for (const ValueId name : input.names) addresses_[name] = address;
  }

  void call(const Itinerary::Call& call, const std::atomic<bool>* is_cancelled = nullptr) {
    for (const auto [value, offset] : call.results) addresses_[value] = arena_ + offset;
    float* const end = arena_ + itinerary().arena_floats;
    itinerary().launches[call.launch].kernel.run({addresses_,
                                                  arena_ + call.scratch_offset,
                                                  {end - itinerary().workspace_floats, end},
                                                  is_cancelled});
  }

  void call_all(std::span<const Itinerary::Call> calls,
                const std::atomic<bool>* is_cancelled = nullptr) {
    const kernels::FlushDenormals flush_denormals;
    for (const Itinerary::Call& each : calls) {
      stop_if(is_cancelled);
      call(each, is_cancelled);
    }
  }

  Store& store_;
  std::vector<Operand> inputs_;
  std::vector<Operand> outputs_;
  std::vector<ChangedState> changed_;
  Buffer kept_;
  std::vector<float*> addresses_;  // by ValueId
  float* arena_ = nullptr;
};

}  // namespace

std::unique_ptr<Program> HostBackend::load(const Schedule& schedule, Itinerary itinerary,
                                           Store& store) {
  if constexpr (kFencesArenas) fence_kernels(schedule, itinerary);
  return std::make_unique<HostProgram>(schedule, std::move(itinerary), store);
}

std::unique_ptr<Arena> HostBackend::allocate_arena(int64_t floats) {
  return std::make_unique<HostArena>(floats);
}

}  // namespace hone::core
