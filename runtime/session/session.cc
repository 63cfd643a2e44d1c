#include "runtime/session/session.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "formats/fingerprint.h"
#include "formats/safetensors.h"
#include "graph/mend_names.h"
#include "transforms/append_optimizer.h"
#include "transforms/edits/cut_at.h"

namespace hone::core {
namespace {

void expect_value_count(int64_t wanted, size_t given) {
  if (std::cmp_not_equal(wanted, given)) {
    fail(ErrorKind::kInvalidArgument, "the buffer holds ", given, " values, and has to hold ",
         wanted);
  }
}

void check_values(const Parameter& parameter, std::span<const float> values) {
  const bool is_variance =
      parameter.status == Parameter::Status::kStatistic && parameter.start == Purpose::Start::kOnes;
  for (const float value : values) {
    if (std::isfinite(value) && (!is_variance || value >= 0)) continue;
    fail(std::isfinite(value) ? ErrorKind::kInvalidArgument : ErrorKind::kNotFinite, '"',
         parameter.name, "\" cannot be set to ", value);
  }
}

}  // namespace

Session::Session(Model model, SessionOptions options, std::unique_ptr<Backend> backend,
                 std::vector<std::filesystem::path> sources)
    : options_(std::move(options)),
      sources_(std::move(sources)),
      fingerprint_(fingerprint(model)),
      progress_{.seed = options_.seed},
      backend_(std::move(backend)),
      programs_(store_, *backend_, options_.memory_budget) {
  check_options(options_);
  for (std::filesystem::path& source : sources_) source = absolute(source);
  mend_names(model);
  add_outputs(model, options_.edits.outputs);
  auto [promoted, weights] = promote_parameters(std::move(model));
  original_ = std::move(promoted);
  structure_ = build_structure(original_, {}, options_);
  weights.insert(structure_.lifted.begin(), structure_.lifted.end());
  store_ = Store(std::move(weights));
}

void Session::reinitialize(const std::string& glob, const Draw& draw) {
  programs_.make_room_for_copies(1);
  NamedTensors tensors;
  bool matches_any = false;
  bool clears_optimizer = true;
  std::map<std::string, int64_t> missed_steps = progress_.missed_steps;
  const bool counts_steps =
      options_.training.optimizer.kind != Optimizer::Kind::kSgd && progress_.optimizer_steps > 0;
  for (const Parameter& parameter : parameters()) {
    if (!parameter.is_state()) continue;
    const bool matches = parameter.matches(glob);
    matches_any |= matches;
    if (!matches || parameter.start == Purpose::Start::kAsIs) {
      clears_optimizer &= !parameter.trains();
      continue;
    }
    check_values(parameter, (tensors[parameter.name] = draw(parameter)).floats());
    clear_slots(parameter, tensors);
    if (counts_steps && parameter.trains())
      missed_steps[parameter.name] = progress_.optimizer_steps;
  }
  if (!matches_any) {
    fail(ErrorKind::kInvalidArgument, "the pattern \"", glob,
         "\" matches no weight or running statistic");
  }
  write(std::move(tensors));
  if (clears_optimizer) missed_steps.clear();
  progress_.missed_steps = std::move(missed_steps);
  if (clears_optimizer) progress_.restart_optimizer();
}

std::vector<const Parameter*> Session::filtered(const ValueFilter& filter) const {
  std::vector<const Parameter*> found;
  for (const Parameter& parameter : parameters()) {
    const bool is_of_kind = parameter.is_weight()
                                ? (parameter.trains() ? filter.trained : filter.frozen)
                                : parameter.is_state() && filter.statistics;
    if (is_of_kind && parameter.matches(filter.glob)) found.push_back(&parameter);
  }
  if (found.empty()) {
    fail(ErrorKind::kInvalidArgument, "the pattern \"", filter.glob,
         "\" matches no parameter of the kinds asked for");
  }
  return found;
}

int64_t Session::count_values(const ValueFilter& filter) const {
  int64_t count = 0;
  for (const Parameter* parameter : filtered(filter)) count += element_count(parameter->shape);
  return count;
}

void Session::get_values(const ValueFilter& filter, std::span<float> values) const {
  expect_value_count(count_values(filter), values.size());
  auto next = values.begin();
  for (const Parameter* parameter : filtered(filter)) {
    next = std::ranges::copy(store_.read(parameter->name).floats(), next).out;
  }
}

void Session::set_values(const ValueFilter& filter, std::span<const float> values) {
  expect_value_count(count_values(filter), values.size());
  programs_.make_room_for_copies(1);
  NamedTensors tensors;
  for (const Parameter* parameter : filtered(filter)) {
    const std::span<const float> part = values.first(element_count(parameter->shape));
    check_values(*parameter, part);
    tensors[parameter->name] = Tensor::of_floats(parameter->shape, part);
    values = values.subspan(part.size());
  }
  write(std::move(tensors));
}

void Session::get_gradients(const std::string& glob, std::span<float> values) const {
  if (!options_.training.optimizer.keeps_gradient) {
    fail(ErrorKind::kInvalidArgument, "gradients can be read only with the option keep_gradients");
  }
  const ValueFilter filter = {.glob = glob, .trained = true};
  expect_value_count(count_values(filter), values.size());
  auto next = values.begin();
  for (const Parameter* parameter : filtered(filter)) {
    const std::string name = gradient_name(parameter->name);
    next = store_.contains(name) ? std::ranges::copy(store_.read(name).floats(), next).out
                                 : std::fill_n(next, element_count(parameter->shape), 0.0F);
  }
}

void Session::set_learning_rate(float rate) {
  check_learning_rate(rate);
  progress_.learning_rate = rate;
}

void Session::set_note(const std::string& key, const std::string& note) {
  // Text that no file can hold is refused now, and not when there is training to lose.
  serialize_safetensors({.metadata = {{key, note}}});
  progress_.notes.insert_or_assign(key, note);
}

void Session::fall_back(std::unique_ptr<Backend> backend) {
  programs_.switch_to(*backend);
  if (store_.is_behind()) {
    progress_on_host_.learning_rate = progress_.learning_rate;
    progress_ = std::move(progress_on_host_);
  }
  store_.set_replica(nullptr);
  backend_ = std::move(backend);
}

void Session::release_memory() {
  store_.catch_up();
  programs_.clear();
  store_.set_replica(nullptr);
  store_.flush();
  trim_heap();
}

// Adds zeros for each of the parameter's slots that has been written and that `tensors` lacks.
void Session::clear_slots(const Parameter& parameter, NamedTensors& tensors) const {
  for (const std::string& slot : slot_names(options_.training.optimizer, parameter.name)) {
    if (!has_written(slot) || tensors.contains(slot)) continue;
    const std::vector<float> zeros(element_count(parameter.shape));
    tensors[slot] = Tensor::of_floats(parameter.shape, zeros);
  }
}

// A snapshot leaves out what is still as the file has it, and so needs a copy before that changes.
void Session::keep_original(const std::string& name) {
  const std::shared_ptr<NamedTensors> originals = originals_.lock();
  if (originals && store_.contains(name) && !store_.differs_from_file(name)) {
    originals->try_emplace(name, store_.read(name));
  }
}

void Session::write(NamedTensors tensors) {
  for (const auto& [name, tensor] : tensors) keep_original(name);
  store_.write(std::move(tensors));
}

bool Session::has_value_for(const Parameter& parameter, const Structure& structure) const {
  return store_.contains(parameter.name) ? store_.shape(parameter.name) == parameter.shape
                                         : structure.lifted.contains(parameter.name);
}

void Session::write(Structure structure, NamedTensors tensors) {
  NamedTensors as_in_file;
  for (const Parameter& parameter : structure.promoted.parameters) {
    const std::string& name = parameter.name;
    if (!parameter.is_state()) continue;
    if (tensors.contains(name) || structure.changed_by_training.contains(name)) keep_original(name);
    if (tensors.contains(name)) continue;
    if (!store_.contains(name)) {
      as_in_file[name] = structure.lifted.at(name);
    } else {
      (store_.differs_from_file(name) ? tensors : as_in_file)[name] = store_.read(name);
    }
  }
  Store store(std::move(as_in_file));
  store.write(std::move(tensors));

  // Nothing below can fail.
  programs_.clear();
  store_ = std::move(store);
  structure_ = std::move(structure);
  features_.reset();
}

}  // namespace hone::core
