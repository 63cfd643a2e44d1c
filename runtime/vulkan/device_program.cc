#include "runtime/vulkan/device_program.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "runtime/kernel_arguments.h"
#include "runtime/read_array.h"
#include "runtime/vulkan/device_state.h"
#include "runtime/vulkan/kernels/work.h"
#include "runtime/vulkan/recording.h"
#include "runtime/vulkan/transfer.h"

namespace hone::core::vulkan {
namespace {

DeviceState& state_on_device(Store& store, Pipelines& pipelines) {
  if (store.replica() == nullptr) store.set_replica(std::make_unique<DeviceState>(pipelines));
  return static_cast<DeviceState&>(*store.replica());
}

class DeviceProgram final : public Program {
 public:
  DeviceProgram(Pipelines& pipelines, const Schedule& schedule, Itinerary itinerary, Store& store)
      : Program(schedule, std::move(itinerary), store),
        pipelines_(pipelines),
        device_(pipelines.device()),
        store_(store),
        state_(state_on_device(store, pipelines)),
        kept_(device_, schedule.kept_floats(), DeviceBuffer::Memory::kUnified),
        homes_(schedule.owners.size()),
        work_(schedule.launches.size()) {
    for (const std::vector<int>* phase : {&schedule.prepare, &schedule.run, &schedule.commit}) {
      for (const int index : *phase) {
        work_[index] = plan_work(schedule.graph, schedule.launches[index], device_.limits());
      }
    }
    place_states(schedule);
    place_kept(schedule);
    for (size_t value = 0; value < homes_.size(); ++value) {
      homes_[value] = homes_[schedule.owners[value]];
    }
    place_exchange(schedule);
  }

  void start(Arena& arena, std::span<const ArrayView> inputs) override {
    store_.flush();
    state_.refresh(states_);
    const std::shared_ptr<DeviceBuffer>& buffer = static_cast<DeviceArena&>(arena).buffer;
    if (arena_.lock() != buffer) record(buffer);
    prepare_if_stale([&] { run_checked(*prepare_); });
    device_.wait();  // the last commit may still read its inputs
    for (size_t i = 0; i < inputs_.size(); ++i) {
      read_array(inputs[i], itinerary().inputs[i].picks, exchanged(inputs_[i]).data());
    }
  }

  void run_unless(const std::atomic<bool>* is_cancelled) override {
    run_checked(*run_, is_cancelled);
  }

  void commit() override {
    commit_->submit();
    state_.note_commit(changed_);
  }

  [[nodiscard]] std::span<const float> input(size_t index) const override {
    return exchanged(inputs_[index]);
  }
  [[nodiscard]] std::span<const float> output(size_t index) const override {
    return exchanged(outputs_[index]);
  }

  // The host's copy of the state is the one to go back to.
  std::vector<std::vector<double>> time_calls(Arena& arena, std::span<const ArrayView> inputs,
                                              int runs) override {
    start(arena, inputs);
    run();
    store_.catch_up();
    Phases phases = list_commands(*arena_.lock());
    phases.run.insert(phases.run.end(), phases.commit.begin(), phases.commit.end());
    const Recording timed(pipelines_, phases.run, Recording::Timing::kEachDispatch);
    for (DeviceState::Tensor* tensor : changed_) tensor->version.reset();

    std::vector<std::vector<double>> seconds(itinerary().step.size());
    for (int turn = 0; turn < runs; ++turn) {
      timed.submit_and_wait();
      const std::vector<double> times = timed.seconds_by_call(seconds.size());
      for (size_t call = 0; call < times.size(); ++call) seconds[call].push_back(times[call]);
    }
    return seconds;
  }

  [[nodiscard]] Traffic traffic() const override {
    Traffic traffic;
    run_->add_counts_to(traffic);
    commit_->add_counts_to(traffic);
    for (const Port& input : inputs_) traffic.bytes_up += bytes_of(input.count);
    for (const Port& output : outputs_) traffic.bytes_down += bytes_of(output.count);
    return traffic;
  }

 private:
  struct Place {
    const DeviceBuffer* buffer = nullptr;
    int64_t offset = 0;

    [[nodiscard]] Range range(int64_t floats) const { return {buffer, offset, floats}; }
  };
  // An input or output, and where it is in the exchange buffer.
  struct Port {
    ValueId value;
    int64_t offset;
    int64_t count;
  };
  struct Phases {
    std::vector<Command> prepare;
    std::vector<Command> run;
    std::vector<Command> commit;
  };

  // Waits for the recording, and fails on a bad index that it met. 0 is never one, so it stands for
  // none.
  void run_checked(const Recording& recording, const std::atomic<bool>* is_cancelled = nullptr) {
    for (const auto& [launch, offset] : checks_) exchange_->mapped()[offset] = 0;
    recording.submit_and_wait(is_cancelled);
    for (const auto& [launch, offset] : checks_) {
      const float* index = exchange_->mapped() + offset;
      if (*index == 0) continue;
      check_indices({index, 1}, *work_[launch].index_extent, itinerary().launches[launch].origin);
    }
  }

  void place_states(const Schedule& schedule) {
    std::vector<DeviceState::Tensor> wanted;
    for (const ValueId state : schedule.states) {
      wanted.push_back({&store_.cell(schedule.graph.values[state].name), schedule.floats(state)});
    }
    states_ = state_.place(wanted);
    for (size_t i = 0; i < states_.size(); ++i) {
      const ValueId state = schedule.states[i];
      homes_[state] = {states_[i]->buffer.get(), states_[i]->offset};
      if (std::binary_search(schedule.changed_states.begin(), schedule.changed_states.end(),
                             state)) {
        changed_.push_back(states_[i]);
      }
    }
  }

  void place_kept(const Schedule& schedule) {
    std::vector<Transfer> constants;
    int64_t next = 0;
    for (const ValueId value : schedule.kept) {
      const std::span<const float> floats = schedule.graph.values[value].constant.floats();
      // An upload only reads them.
      constants.push_back({{const_cast<float*>(floats.data()), floats.size()}, &kept_, next});
      homes_[value] = {&kept_, next};
      next += schedule.floats(value);
    }
    upload(pipelines_, constants);
  }

  void place_exchange(const Schedule& schedule) {
    int64_t next = 0;
    const auto port = [&](ValueId value) {
      return Port{value, std::exchange(next, next + schedule.floats(value)),
                  element_count(schedule.graph.shape(value))};
    };
    for (const ValueId input : schedule.graph.inputs) inputs_.push_back(port(input));
    for (const ValueId output : schedule.graph.outputs) outputs_.push_back(port(output));
    for (int launch = 0; launch < std::ssize(work_); ++launch) {
      if (work_[launch].index_extent) checks_[launch] = std::exchange(next, next + kBlock);
    }
    exchange_.emplace(device_, next, DeviceBuffer::Memory::kHost);
    std::fill_n(exchange_->mapped(), next, 0.0F);
  }

  [[nodiscard]] std::span<float> exchanged(const Port& port) const {
    return {exchange_->mapped() + port.offset, static_cast<size_t>(port.count)};
  }
  [[nodiscard]] Place in_exchange(int64_t offset) const { return {&*exchange_, offset}; }

  void record(const std::shared_ptr<DeviceBuffer>& arena) {
    arena_.reset();
    const Phases phases = list_commands(*arena);
    prepare_.emplace(pipelines_, phases.prepare);
    run_.emplace(pipelines_, phases.run);
    commit_.emplace(pipelines_, phases.commit);
    arena_ = arena;
  }

  [[nodiscard]] Phases list_commands(const DeviceBuffer& arena) const {
    Phases phases;
    std::vector<Place> places = homes_;
    for (const Itinerary::Call& call : itinerary().prepare) {
      add_call(call, 0, arena, places, phases.prepare);
    }
    for (size_t i = 0; i < inputs_.size(); ++i) {
      Place place = in_exchange(inputs_[i].offset);
      if (!device_.limits().has_unified_memory) {
        const Place staged = std::exchange(place, {&arena, itinerary().inputs[i].offset});
        phases.run.emplace_back(
            Copy{staged.range(inputs_[i].count), place.range(inputs_[i].count)});
      }
      for (const ValueId name : itinerary().inputs[i].names) places[name] = place;
    }
    for (size_t i = 0; i < itinerary().step.size(); ++i) {
      add_call(itinerary().step[i], static_cast<int>(i), arena, places,
               i < itinerary().commit_start ? phases.run : phases.commit);
    }
    for (const auto& [value, offset, count] : outputs_) {
      phases.run.emplace_back(Copy{places[value].range(count), in_exchange(offset).range(count)});
    }
    return phases;
  }

  void add_call(const Itinerary::Call& call, int number, const DeviceBuffer& arena,
                std::vector<Place>& places, std::vector<Command>& commands) const {
    for (const auto [value, offset] : call.results) places[value] = {&arena, offset};
    const auto locate = [&](Parameters& parameters) {
      for (auto& [word, operand] : parameters.slots) {
        Place place = {&arena, call.scratch_offset};
        if (operand.value == kStatus) place = in_exchange(checks_.at(call.launch));
        if (operand.value >= 0) place = places[operand.value];
        operand.range.buffer = place.buffer;
        operand.range.begin += place.offset;
      }
    };
    const std::vector<Dispatch>& dispatches = work_[call.launch].dispatches;
    int64_t groups = 0;
    for (const Dispatch& dispatch : dispatches) groups += dispatch.groups;
    for (Dispatch dispatch : dispatches) {
      locate(dispatch.parameters);
      if (dispatch.entry) locate(*dispatch.entry);
      dispatch.call = number;
      dispatch.cost = itinerary().launches[call.launch].cost() *
                      static_cast<double>(dispatch.groups) /
                      static_cast<double>(std::max<int64_t>(groups, 1));
      commands.emplace_back(std::move(dispatch));
    }
  }

  Pipelines& pipelines_;
  Device& device_;
  Store& store_;
  DeviceState& state_;
  std::vector<DeviceState::Tensor*> states_;
  std::vector<DeviceState::Tensor*> changed_;
  DeviceBuffer kept_;
  std::vector<Place> homes_;  // by ValueId, for what is not in the arena
  std::vector<Work> work_;    // by launch

  // All that passes between the host and the device in a step.
  std::optional<DeviceBuffer> exchange_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::map<int, int64_t> checks_;  // by launch, where it reports a bad index

  std::weak_ptr<DeviceBuffer> arena_;  // that the commands were recorded for
  std::optional<Recording> prepare_;
  std::optional<Recording> run_;
  std::optional<Recording> commit_;
};

}  // namespace

std::unique_ptr<Program> load_on_device(Pipelines& pipelines, const Schedule& schedule,
                                        Itinerary itinerary, Store& store) {
  return std::make_unique<DeviceProgram>(pipelines, schedule, std::move(itinerary), store);
}

}  // namespace hone::core::vulkan
