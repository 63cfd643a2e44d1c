#include "runtime/session/training_state.h"

#include <charconv>
#include <set>
#include <string>
#include <utility>

#include "transforms/append_optimizer.h"

namespace hone::core {
namespace {

constexpr std::string_view kSlotPrefix = "hone/";
constexpr const char* kSeedKey = "seed";
constexpr const char* kOptimizerStepsKey = "optimizer_steps";

// The most steps that a file may claim. Far beyond any training, and far from overflow.
constexpr uint64_t kMostSteps = uint64_t{1} << 62;

uint64_t read_number(const Checkpoint& checkpoint, const std::string& key) {
  const auto found = checkpoint.metadata.find(key);
  if (found != checkpoint.metadata.end()) {
    const char* end = found->second.data() + found->second.size();
    uint64_t number = 0;
    const auto [rest, error] = std::from_chars(found->second.data(), end, number);
    if (error == std::errc() && rest == end) return number;
  }
  fail(ErrorKind::kBadFile, "the checkpoint's metadata has no whole number \"", key, "\"");
}

// Moves the tensor, if the checkpoint has it.
bool take(Checkpoint& checkpoint, const std::string& name, const Shape& shape, NamedTensors& to) {
  auto found = checkpoint.tensors.extract(name);
  if (found.empty()) return false;
  if (found.mapped().shape() != shape) {
    fail(ErrorKind::kBadFile, "\"", name, "\" is ", to_string(found.mapped().shape()),
         " in the checkpoint, but ", to_string(shape), " in the model");
  }
  to.insert(std::move(found));
  return true;
}

}  // namespace

Checkpoint make_checkpoint(const TrainingState& state, std::span<const Parameter> parameters) {
  std::set<std::string> frozen;
  for (const Parameter& parameter : parameters) {
    if (parameter.status == Parameter::Status::kFrozen) frozen.insert(parameter.name);
  }
  Checkpoint checkpoint = {
      .step = state.steps,
      .model_fingerprint = state.model_fingerprint,
      .metadata = {{kSeedKey, std::to_string(state.seed)},
                   {kOptimizerStepsKey, std::to_string(state.optimizer_steps)}}};
  for (const std::string& name : state.store.names()) {
    if (!frozen.contains(name) || state.store.differs_from_file(name)) {
      checkpoint.tensors[name] = state.store.read(name);
    }
  }
  return checkpoint;
}

void restore_checkpoint(TrainingState& state, Checkpoint checkpoint,
                        std::span<const Parameter> parameters, const Optimizer& optimizer) {
  if (checkpoint.model_fingerprint != state.model_fingerprint) {
    fail(ErrorKind::kBadFile, "the checkpoint belongs to another model, or to other weights");
  }
  const uint64_t seed = read_number(checkpoint, kSeedKey);
  const uint64_t optimizer_steps = read_number(checkpoint, kOptimizerStepsKey);
  if (std::max<uint64_t>(checkpoint.step, optimizer_steps) > kMostSteps) {
    fail(ErrorKind::kBadFile, "the checkpoint's step count is out of range");
  }

  NamedTensors tensors;
  bool has_slots = optimizer.slots() == 0;
  for (const Parameter& parameter : parameters) {
    if (!parameter.is_state()) continue;
    // The file's own value is not kept once it has been trained over.
    if (!take(checkpoint, parameter.name, parameter.shape, tensors) &&
        state.store.differs_from_file(parameter.name)) {
      fail(ErrorKind::kInvalidArgument, "the checkpoint leaves \"", parameter.name,
           "\" as the model file has it, but this session has changed it. Open the model again, "
           "and load the checkpoint into that session.");
    }
    if (parameter.status != Parameter::Status::kTrained) continue;
    for (const std::string& slot : slot_names(optimizer, parameter.name)) {
      has_slots |= take(checkpoint, slot, parameter.shape, tensors);
    }
    clear_slots(state.store, parameter, optimizer, tensors);
  }
  for (const auto& [name, tensor] : checkpoint.tensors) {
    if (!name.starts_with(kSlotPrefix)) {
      fail(ErrorKind::kInvalidArgument, "the checkpoint holds \"", name,
           "\", which is no parameter in this session. Name it among those that train.");
    }
  }

  state.store.write(std::move(tensors));
  state.seed = seed;
  state.steps = checkpoint.step;
  state.optimizer_steps = has_slots ? static_cast<int64_t>(optimizer_steps) : 0;
}

void clear_slots(const Store& store, const Parameter& parameter, const Optimizer& optimizer,
                 NamedTensors& tensors) {
  for (const std::string& slot : slot_names(optimizer, parameter.name)) {
    if (!store.contains(slot) || tensors.contains(slot)) continue;
    const std::vector<float> zeros(element_count(parameter.shape));
    tensors[slot] = Tensor::of_floats(parameter.shape, zeros);
  }
}

}  // namespace hone::core
