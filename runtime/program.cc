#include "runtime/program.h"

#include <algorithm>
#include <utility>

#include "kernels/float_mode.h"
#include "runtime/read_array.h"

namespace hone::core {

Program::Program(const Schedule& schedule, Itinerary itinerary, Store& store)
    : itinerary_(std::move(itinerary)),
      store_(&store),
      kept_(schedule.kept_floats()),
      addresses_(schedule.owners.size()) {
  const Graph& graph = schedule.graph;
  const auto operand = [&](ValueId value) {
    return Operand{value, graph.shape(value), element_count(graph.values[value].shape)};
  };
  std::transform(graph.inputs.begin(), graph.inputs.end(), std::back_inserter(inputs_), operand);
  std::transform(graph.outputs.begin(), graph.outputs.end(), std::back_inserter(outputs_), operand);

  const auto cell = [&](ValueId state) { return &store.cell(graph.values[state].name); };
  for (const ValueId state : schedule.states) addresses_[state] = cell(state)->data;
  for (const ValueId state : schedule.prepared_from) prepared_from_.push_back(cell(state));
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

void Program::start(float* arena, std::span<const ArrayView> inputs) {
  arena_ = arena;
  store_->flush();
  prepare();
  for (size_t i = 0; i < inputs_.size(); ++i) take_in(itinerary_.inputs[i], inputs[i]);
}

void Program::prepare() {
  // Versions only grow, so their sum changes when any of them does.
  uint64_t version = 0;
  for (const Store::Cell* cell : prepared_from_) version += cell->version;
  if (prepared_version_ == version) return;

  const kernels::FlushDenormals flush_denormals;
  for (const Itinerary::Call& each : itinerary_.prepare) call(each);
  prepared_version_ = version;
}

void Program::take_in(const Itinerary::Input& input, const ArrayView& array) {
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

void Program::run() {
  const kernels::FlushDenormals flush_denormals;
  for (const auto& each : std::span(itinerary_.step).first(itinerary_.commit_start)) call(each);
}

void Program::commit() {
  const kernels::FlushDenormals flush_denormals;
  for (const auto& each : std::span(itinerary_.step).subspan(itinerary_.commit_start)) call(each);
  for (const ChangedState& state : changed_) ++state.cell->version;
}

void Program::call(const Itinerary::Call& call) {
  for (const auto [value, offset] : call.results) addresses_[value] = arena_ + offset;
  itinerary_.launches[call.launch].kernel.run({addresses_, arena_ + call.scratch_offset});
}

std::vector<std::span<float>> Program::changed_memory() const {
  std::vector<std::span<float>> memory;
  memory.reserve(changed_.size());
  for (const ChangedState& state : changed_) memory.emplace_back(state.cell->data, state.floats);
  return memory;
}

}  // namespace hone::core
