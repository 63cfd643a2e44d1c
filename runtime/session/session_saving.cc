#include <algorithm>
#include <system_error>
#include <utility>

#include "formats/onnx_writer.h"
#include "graph/limits.h"
#include "runtime/run_once.h"
#include "runtime/session/session.h"
#include "transforms/append_optimizer.h"

namespace hone::core {
namespace {

constexpr std::string_view kSlotPrefix = "hone/";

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

// A constant that the checkpoint has a value for was trained by name.
Adaptations adaptations_in(const Checkpoint& checkpoint, const PromotedModel& original) {
  Adaptations adaptations = recorded_adaptations(checkpoint);
  for (const Parameter& parameter : original.parameters) {
    if (!parameter.is_state() && checkpoint.tensors.contains(parameter.name)) {
      adaptations.lifted.insert(parameter.name);
    }
  }
  return adaptations;
}

}  // namespace

Checkpoint Session::bare_checkpoint() const {
  Checkpoint checkpoint = {.model_fingerprint = fingerprint_};
  record(progress_, checkpoint);
  record(structure_.adaptations, checkpoint);
  return checkpoint;
}

LazyTensors Session::changed_tensors() const {
  LazyTensors tensors;
  for (const std::string& name : store_.names()) {
    if (structure_.changed_by_training.contains(name) || store_.differs_from_file(name)) {
      tensors[name] = {DataType::kFloat32, store_.shape(name),
                       [this, name] { return store_.read(name); }};
    }
  }
  return tensors;
}

// Slots that the optimizer has no use for are left out, and those that the checkpoint lacks start
// from zero.
void Session::restore(Checkpoint checkpoint, const NamedTensors& originals) {
  if (checkpoint.model_fingerprint != fingerprint_) {
    fail(ErrorKind::kBadFile, "the checkpoint belongs to another model, or to other weights. ",
         "Loading it by name carries over the tensors that fit.");
  }
  Progress progress = recorded_progress(checkpoint);
  if (!progress.learning_rate) progress.learning_rate = progress_.learning_rate;
  const auto is_reached_since = [&](const Parameter& parameter) {
    const std::string slot = gradient_name(parameter.name);
    return has_written(slot) && !checkpoint.tensors.contains(slot);
  };
  std::optional<Structure> rebuilt;
  if (Adaptations wanted = adaptations_in(checkpoint, original_);
      wanted != structure_.adaptations) {
    rebuilt = build_structure(original_, std::move(wanted), options_);
  } else if (options_.training.accumulates && std::ranges::any_of(parameters(), is_reached_since)) {
    rebuilt = structure_;  // whose store lacks that slot, which is not the same as zeros
  }
  const Structure& structure = rebuilt ? *rebuilt : structure_;

  const Optimizer& optimizer = options_.training.optimizer;
  NamedTensors tensors;
  bool has_moments = optimizer.moments() == 0;
  bool has_gradients = false;
  for (const Parameter& parameter : structure.promoted.parameters) {
    const std::string& name = parameter.name;
    if (!parameter.is_state()) continue;
    const bool is_saved = take(checkpoint, name, parameter.shape, tensors);
    if (!is_saved && (!has_value_for(parameter, structure) ||
                      (store_.contains(name) && store_.differs_from_file(name)))) {
      const auto original = originals.find(name);
      if (original == originals.end() || original->second.shape() != parameter.shape) {
        fail(ErrorKind::kInvalidArgument, "the checkpoint leaves \"", name,
             "\" as the model file has it, but this session has changed it. Open the model again, "
             "and load the checkpoint into that session.");
      }
      tensors.insert(*original);
    }
    if (!parameter.trains()) continue;
    bool has_own_moments = false;
    for (const std::string& slot : slot_names(optimizer, name)) {
      (slot == gradient_name(name) ? has_gradients : has_own_moments) |=
          take(checkpoint, slot, parameter.shape, tensors);
    }
    has_moments |= has_own_moments;
    if (!has_own_moments) progress.missed_steps[name] = progress.optimizer_steps;
    if (!rebuilt) clear_slots(parameter, tensors);
  }
  for (const auto& [name, tensor] : checkpoint.tensors) {
    if (!name.starts_with(kSlotPrefix)) {
      fail(ErrorKind::kBadFile, "the checkpoint holds \"", name, "\", which is no parameter here");
    }
  }
  if (!has_moments) progress.optimizer_steps = 0;
  if (progress.optimizer_steps == 0 || optimizer.kind == Optimizer::Kind::kSgd)
    progress.missed_steps.clear();
  if (!has_gradients || !options_.training.accumulates) progress.drop_pending();

  if (rebuilt) {
    write(std::move(*rebuilt), std::move(tensors));
  } else {
    write(std::move(tensors));
  }
  progress_ = std::move(progress);
  programs_.enforce_budget();
  trim_heap();
}

void Session::save_checkpoint(const std::filesystem::path& path) {
  refuse_source(path);
  programs_.make_room_for_one_tensor();
  write_checkpoint(bare_checkpoint(), path, changed_tensors());
  trim_heap();
}

std::vector<std::byte> Session::checkpoint_bytes() {
  programs_.make_room_for_copies(2);  // the file, and the tensor at hand
  return serialize_checkpoint(bare_checkpoint(), changed_tensors());
}

void Session::load_checkpoint(const std::function<Checkpoint()>& read) {
  programs_.make_room_for_copies(1);
  const std::shared_ptr<NamedTensors> originals = originals_.lock();
  restore(read(), originals ? *originals : NamedTensors());
}

std::map<std::string, bool> Session::load_by_name(const std::function<Checkpoint()>& read) {
  programs_.make_room_for_copies(2);  // the checkpoint's tensors, and the session's that stay
  Checkpoint checkpoint = read();
  Adaptations theirs = adaptations_in(checkpoint, original_);
  Adaptations adaptations = structure_.adaptations;
  adaptations.heads.merge(theirs.heads);
  adaptations.restored_norms.merge(theirs.restored_norms);
  adaptations.adapters.merge(theirs.adapters);
  adaptations.lifted.merge(theirs.lifted);
  Structure structure = build_structure(original_, std::move(adaptations), options_);

  std::map<std::string, bool> report;
  Allowance room(limits::kGeneratedBytes);  // for the layers that the checkpoint adds or resizes
  for (const auto& [name, tensor] : checkpoint.tensors) {
    room.extend(std::ssize(tensor.bytes()));
    if (!name.starts_with(kSlotPrefix)) report[name] = false;
  }
  NamedTensors tensors;
  for (const Parameter& parameter : structure.promoted.parameters) {
    const auto found = checkpoint.tensors.find(parameter.name);
    if (found == checkpoint.tensors.end() || found->second.shape() != parameter.shape) continue;
    tensors.insert(checkpoint.tensors.extract(found));
    report[parameter.name] = true;
  }
  if (tensors.empty()) {
    fail(ErrorKind::kInvalidArgument, "none of the checkpoint's ", report.size(),
         " tensors has the name and the shape of one of this model's");
  }
  for (const Parameter& parameter : structure.promoted.parameters) {
    if (parameter.is_state() && !has_value_for(parameter, structure)) {
      room.spend(bytes_of(element_count(parameter.shape)));
    }
  }
  take_on(std::move(structure), std::move(tensors), Initializer::kLinear, progress_.seed);
  return report;
}

Snapshot Session::take_snapshot() {
  programs_.make_room_for_copies(1);
  Snapshot snapshot = {bare_checkpoint(), originals_.lock()};
  for (const auto& [name, tensor] : changed_tensors()) {
    snapshot.checkpoint.tensors[name] = tensor.make();
  }
  if (!snapshot.originals) originals_ = snapshot.originals = std::make_shared<NamedTensors>();
  return snapshot;
}

void Session::roll_back(const Snapshot& snapshot) {
  if (snapshot.originals != originals_.lock()) {
    fail(ErrorKind::kInvalidArgument, "the snapshot is of another session");
  }
  restore(snapshot.checkpoint, *snapshot.originals);
}

void Session::export_onnx(const std::filesystem::path& path, ExportedBatchNorm batch_norm) {
  refuse_source(path);
  programs_.make_room_for_copies(3);  // the tensors, and folding's operands and results
  Weights weights;
  for (const Parameter& parameter : parameters()) {
    if (parameter.is_state()) weights[parameter.name] = store_.read(parameter.name);
  }
  write_onnx(
      exported_model(promoted(), std::move(weights), batch_norm, evaluate_on_reference_backend),
      path);
  trim_heap();
}

void Session::refuse_source(const std::filesystem::path& path) const {
  std::error_code one_is_missing;
  for (const std::filesystem::path& source : sources_) {
    if (!equivalent(path, source, one_is_missing)) continue;
    fail(ErrorKind::kInvalidArgument, "\"", path.string(),
         "\" is the model that was opened, and is never overwritten. Choose another path.");
  }
}

}  // namespace hone::core
