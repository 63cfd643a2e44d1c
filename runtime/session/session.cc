#include "runtime/session/session.h"

#include <algorithm>
#include <system_error>
#include <utility>

#include "formats/fingerprint.h"
#include "formats/onnx_writer.h"
#include "runtime/run_once.h"

namespace hone::core {
namespace {

constexpr int kCopiesForFile = 2;  // the row-major tensors, and the file's bytes

bool trains(const Parameter& parameter) { return parameter.status == Parameter::Status::kTrained; }

std::vector<std::string> find_blockers(const PromotedModel& promoted) {
  std::vector<std::string> blockers = unsupported_operators(promoted.model);
  for (std::string& blocker : blockers) blocker.insert(0, "unsupported operator ");
  if (std::none_of(promoted.parameters.begin(), promoted.parameters.end(), trains)) {
    blockers.emplace_back("no parameter trains");
  }
  return blockers;
}

}  // namespace

Session::Session(Model model, SessionOptions options, std::unique_ptr<Backend> backend,
                 std::vector<std::filesystem::path> sources)
    : options_(std::move(options)),
      sources_(std::move(sources)),
      backend_(std::move(backend)),
      state_{.model_fingerprint = fingerprint(model), .seed = options_.seed},
      programs_(state_.store, *backend_, options_.memory_budget) {
  check_options(options_);
  for (std::filesystem::path& source : sources_) source = absolute(source);
  Promotion promotion = edit_model(std::move(model), options_.edits, options_.selection,
                                   evaluate_on_reference_backend);
  promoted_ = std::move(promotion.promoted);
  state_.store = Store(std::move(promotion.weights));
  blockers_ = find_blockers(promoted_);
}

void Session::set_learning_rate(float rate) {
  check_learning_rate(rate);
  options_.learning_rate = rate;
}

void Session::reinitialize(Initializer initializer, const std::string& glob, uint64_t seed) {
  programs_.make_room_for_copies(1);
  NamedTensors tensors;
  bool clears_optimizer = true;
  for (const Parameter& parameter : parameters()) {
    if (!parameter.is_state()) continue;
    if (!parameter.matches(glob) || parameter.start == Purpose::Start::kAsIs) {
      clears_optimizer &= !trains(parameter);
      continue;
    }
    tensors[parameter.name] = initial_value(parameter, initializer, seed);
    clear_slots(state_.store, parameter, options_.training.optimizer, tensors);
  }
  if (tensors.empty()) {
    fail(ErrorKind::kInvalidArgument, "the pattern \"", glob,
         "\" matches no weight or running statistic");
  }
  state_.store.write(std::move(tensors));
  if (clears_optimizer) state_.optimizer_steps = 0;
}

void Session::save_checkpoint(const std::filesystem::path& path) {
  refuse_source(path);
  programs_.make_room_for_copies(kCopiesForFile);
  write_checkpoint(make_checkpoint(state_, parameters()), path);
  trim_heap();
}

void Session::load_checkpoint(const std::filesystem::path& path) {
  programs_.make_room_for_copies(kCopiesForFile);
  restore_checkpoint(state_, read_checkpoint(path), parameters(), options_.training.optimizer);
  programs_.enforce_budget();
  trim_heap();
}

void Session::export_onnx(const std::filesystem::path& path, ExportedBatchNorm batch_norm) {
  refuse_source(path);
  programs_.make_room_for_copies(kCopiesForFile + 1);  // and the folded weights
  Weights weights;
  for (const Parameter& parameter : parameters()) {
    if (parameter.is_state()) weights[parameter.name] = state_.store.read(parameter.name);
  }
  write_onnx(
      exported_model(promoted_, std::move(weights), batch_norm, evaluate_on_reference_backend),
      path);
  trim_heap();
}

void Session::release_memory() {
  programs_.clear();
  state_.store.flush();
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
