#include "runtime/session/program_cache.h"

#include <algorithm>
#include <utility>

#include "runtime/session/finite_inputs.h"
#include "transforms/transpose_inputs_first.h"

namespace hone::core {
namespace {

// A full and a short batch each for training and for evaluation, two shapes of inference, and
// two for features or a forward pass.
constexpr size_t kMostPrograms = 8;

constexpr int64_t kMebibyte = 1 << 20;

[[noreturn]] void refuse(const Call& call, int64_t budget_floats, int64_t least_floats) {
  fail(ErrorKind::kOutOfMemory, is_training(call.mode) ? "a training step" : "an inference",
       " at these shapes does not fit the memory budget of ",
       static_cast<double>(bytes_of(budget_floats)) / kMebibyte,
       " MiB. The least budget that would do is ", divide_up(bytes_of(least_floats), kMebibyte),
       " MiB (", bytes_of(least_floats), " bytes). Raise it, or use a smaller batch.");
}

}  // namespace

int64_t Footprint::total() const {
  int64_t floats = kept + arena;
  for (const int64_t size : states.values()) floats += size;
  return floats;
}

ProgramCache::ProgramCache(Store& store, Backend& backend, std::optional<int64_t> budget_bytes)
    : store_(store),
      backend_(&backend),
      twin_(backend.twin()),
      budget_floats_(budget_bytes.value_or(kNoLimit) / bytes_of(1)) {}

CachedProgram* ProgramCache::find(const Call& call) {
  for (auto cached = programs_.begin(); cached != programs_.end(); ++cached) {
    if (cached->signature.matches(call)) {
      programs_.splice(programs_.begin(), programs_, cached);
      return &*cached;
    }
  }
  return nullptr;
}

// Training gets the layouts that it wants for the weights that it computes with. The rest take
// those that are in use as they are.
ProgramCache::Draft ProgramCache::draft(const Call& call, Graph graph, const Roster& roster) const {
  NameSet settled;
  for (const std::string& weight : roster.waiting) {
    if (store_.layout(weight) != nullptr) settled.add(weight);
  }
  if (!is_training(call.mode)) {
    for (const CachedProgram& cached : programs_) {
      settled.insert(cached.state_names);
    }
  }
  const auto is_settled = [&](const Value& value) {
    return value.role == Role::kState && settled.contains(value.name);
  };
  for (Value& value : graph.values) {
    if (is_settled(value)) value.layout = *store_.layout(value.name);
  }

  std::vector<ChannelPicks> picks = pick_channels(graph);
  transpose_inputs_first(graph);
  Backend& backend = backend_for(call.mode);
  Schedule schedule = make_schedule(std::move(graph), backend, is_settled);
  Footprint footprint = {.states = store_.sizes_after(schedule.state_values()),
                         .kept = schedule.kept_floats()};
  const int64_t limit = budget_floats_ - footprint.total();
  Itinerary itinerary = make_itinerary(
      schedule, backend, [&](const TaskList& list) { return plan_arena(list, limit); });
  for (size_t i = 0; i < picks.size(); ++i) itinerary.inputs[i].picks = std::move(picks[i]);
  footprint.arena = itinerary.arena_floats;
  return {std::move(schedule), std::move(itinerary), std::move(footprint)};
}

Footprint ProgramCache::measure(const Call& call, LossGraph source) const {
  return draft(call, std::move(source.graph), source.roster).footprint;
}

CachedProgram& ProgramCache::add(const Call& call, LossGraph source) {
  std::vector<bool> exposed = find_inputs_that_gradients_expose(source.graph);
  if (!backend_->propagates_nan()) exposed.assign(exposed.size(), false);
  std::vector<std::string> output_names;
  for (const ValueId output : source.graph.outputs) {
    output_names.push_back(source.graph.values[output].name);
  }
  auto [schedule, itinerary, footprint] = draft(call, std::move(source.graph), source.roster);
  if (footprint.total() > budget_floats_) refuse(call, budget_floats_, footprint.total());

  const std::vector<Value> states = schedule.state_values();
  std::vector<std::string> names;
  NameSet moving;
  for (const Value& state : states) {
    names.push_back(state.name);
    if (store_.would_move(state)) moving.insert(state.name);
  }
  programs_.remove_if([&](const CachedProgram& cached) {
    return std::any_of(cached.state_names.begin(), cached.state_names.end(),
                       [&](const std::string& name) { return moving.contains(name); });
  });
  if (programs_.size() == kMostPrograms) programs_.pop_back();

  const int64_t store_floats = footprint.total() - footprint.kept - footprint.arena;
  drop_programs_that_cannot_fit(store_floats);
  make_room(store_floats - store_.floats() + footprint.kept, 0);
  store_.place(states);
  programs_.push_front({Signature(call),
                        backend_for(call.mode).load(schedule, std::move(itinerary), store_),
                        std::move(source.labels), std::move(source.roster), std::move(exposed),
                        std::move(names), std::move(output_names)});
  return programs_.front();
}

Arena& ProgramCache::lend_arena() {
  const CachedProgram& cached = programs_.front();
  const Mode mode = cached.signature.mode();
  std::unique_ptr<Arena>& arena = mode == Mode::kInfer ? inference_arena_ : training_arena_;
  const int64_t floats = cached.program->itinerary().arena_floats;
  if (!arena || arena->size() < floats) {
    arena = {};
    make_room(floats, 1);
    arena = backend_for(mode).allocate_arena(floats);
  }
  return *arena;
}

bool ProgramCache::has_arena() const {
  return inference_arena_ &&
         inference_arena_->size() >= programs_.front().program->itinerary().arena_floats;
}

void ProgramCache::make_room_for_copies(int copies) {
  make_room(copies * store_.floats(), programs_.size());
}

void ProgramCache::make_room_for_one_tensor() {
  int64_t largest = 0;
  const NameMap<int64_t> sizes = store_.sizes_after({});
  for (const int64_t floats : sizes.values()) largest = std::max(largest, floats);
  make_room(largest, programs_.size());
}

void ProgramCache::enforce_budget() {
  drop_programs_that_cannot_fit(store_.floats());
  make_room(0, 0);
}

void ProgramCache::switch_to(Backend& backend) {
  clear();
  twin_ = backend.twin();
  backend_ = &backend;
}

void ProgramCache::clear() {
  programs_.clear();
  training_arena_ = {};
  inference_arena_ = {};
}

// They were planned beside a smaller store, and will be planned again when they are next called.
void ProgramCache::drop_programs_that_cannot_fit(int64_t store_floats) {
  programs_.remove_if([&](const CachedProgram& cached) {
    const Program& program = *cached.program;
    return store_floats + program.kept_floats() + program.itinerary().arena_floats > budget_floats_;
  });
}

void ProgramCache::make_room(int64_t floats, size_t programs_to_spare) {
  const auto is_short = [&] { return held_floats() + floats > budget_floats_; };
  if (is_short()) inference_arena_ = {};
  if (is_short()) training_arena_ = {};
  while (programs_.size() > programs_to_spare && is_short()) programs_.pop_back();
}

int64_t ProgramCache::held_floats() const {
  int64_t floats = store_.floats();
  if (training_arena_) floats += training_arena_->size();
  if (inference_arena_) floats += inference_arena_->size();
  for (const CachedProgram& cached : programs_) floats += cached.program->kept_floats();
  return floats;
}

}  // namespace hone::core
