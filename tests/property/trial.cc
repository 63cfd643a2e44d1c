#include "tests/property/trial.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <stdexcept>

#include "formats/checkpoint.h"
#include "formats/onnx_writer.h"
#include "tests/property/backends.h"
#include "tests/property/calls.h"

namespace hone::property {
namespace {

constexpr float kTolerance = 1e-4F;
constexpr float kRounding = 1e-6F;
// The error of Winograd's convolution, the least exact kernel.
constexpr float kNoise = 2e-6F;
// In pairs of opposite sign, one of which pushes a value toward its kink.
constexpr int kNoisyRuns = 24;
constexpr float kNoiseMargin = 10;

// Calls that a random model need not allow.
constexpr const char* kFairRefusals[] = {"nothing trains",    "matches no",
                                         "has LoRA already",  "lacks a batch norm",
                                         "has no batch norm", "shares its weight"};

float largest(std::span<const float> values) {
  float most = 0;
  for (const float value : values) most = std::max(most, std::abs(value));
  return most;
}

// A checkpoint leaves out what has not moved, so an empty `a` counts as zeros.
float distance(const std::vector<float>& a, const std::vector<float>& b) {
  if (a.size() != b.size()) return a.empty() ? largest(b) : INFINITY;
  float most = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    const float gap = std::abs(a[i] - b[i]);
    if (!(gap <= most)) most = std::isnan(gap) ? INFINITY : gap;
  }
  return most;
}

struct Outcome {
  Results results;
  std::map<std::string, float> moved_from;  // the largest element, where a result is a move
  std::string refusal;
};

Outcome observe(void (*make)(Turn&), Turn turn) {
  const core::Checkpoint before = core::parse_checkpoint(turn.session.checkpoint_bytes());
  Outcome outcome;
  try {
    make(turn);
  } catch (const Error& error) {
    outcome.refusal = error.what();
    const auto says = [&](const char* part) {
      return outcome.refusal.find(part) != std::string::npos;
    };
    if (std::ranges::none_of(kFairRefusals, says)) throw;
  }
  outcome.results = std::move(turn.results);
  for (const auto& [name, tensor] :
       core::parse_checkpoint(turn.session.checkpoint_bytes()).tensors) {
    std::vector<float>& values = outcome.results[name] = tensor.to_floats();
    const auto old = before.tensors.find(name);
    if (name.starts_with("hone/") || old == before.tensors.end() ||
        old->second.shape() != tensor.shape()) {
      continue;
    }
    outcome.moved_from[name] = largest(values);
    std::ranges::transform(values, old->second.floats(), values.begin(), std::minus());
  }
  return outcome;
}

// "hone/grad/w3" and "hone/grad/w4" are of one kind.
std::string kind_of(const std::string& name) { return name.substr(0, name.rfind('/') + 1); }

// The errors that are beyond the tolerance. A result whose terms cancel, as a bias's gradient does
// ahead of batch norm, keeps their rounding. They are as large as others of its kind, or as the
// data.
std::map<std::string, float> large_errors(Outcome& actual, Outcome& expected) {
  std::map<std::string, float> largest_of_kind;
  for (const auto& [name, values] : expected.results) {
    float& most = largest_of_kind[kind_of(name)];
    if (!kind_of(name).empty()) most = std::max(most, largest(values));
  }
  std::map<std::string, float> errors;
  for (const auto& [name, values] : expected.results) {
    const float error = distance(actual.results[name], values);
    const float terms = std::max({largest_of_kind[kind_of(name)], expected.moved_from[name], 1.0F});
    if (error > kTolerance * largest(values) + kRounding * terms) errors[name] = error;
  }
  return errors;
}

class Trial {
 public:
  Trial(uint64_t seed, const MakeBackend& make_backend, Tally& tally)
      : dice_(seed),
        model_(random_model(dice_.bits())),
        file_(core::serialize_onnx(model_.model)),
        make_backend_(make_backend),
        tally_(tally) {}

  void run() {
    options_ = random_options(dice_, model_);
    const uint64_t budget = dice_.one_in(3) ? 1 : 0;
    log_ += core::text(options_.threads, " threads; frozen:");
    for (const std::string& name : options_.freeze) log_ += " " + name;
    try {
      session_ = open(make_backend_(options_.threads), budget);
    } catch (const Error&) {  // the model may have nothing for a preset to train
      options_.presets = {};
      session_ = open(make_backend_(options_.threads), budget);
    }
    int64_t batch = 0;
    for (const Call* call : random_calls(dice_)) {
      if (batch == 0 || dice_.one_in(2)) batch = dice_.pick({1, 1, 2, 3, 4, 5, 6, 8});
      log_ += core::text('\n', call->name, ", at batch ", batch);
      check(*call, {*session_, model_, options_, batch, Dice(dice_.bits())});
    }
  }

  [[nodiscard]] std::string story() const { return core::to_string(model_.model) + log_; }

 private:
  [[nodiscard]] Session open(std::unique_ptr<core::Backend> backend, uint64_t budget = 0) const {
    Options options = options_;
    options.backend = Backend::kReference;
    options.memory_budget = budget;
    Session session = Session::open(file_, options);
    if (backend) put_on(session, std::move(backend));
    return session;
  }

  void check(const Call& call, const Turn& turn) {
    state_ = session_->checkpoint_bytes();
    Outcome actual = within_least_budget(call, turn);
    Outcome expected = on_reference(call, turn);
    if (actual.refusal != expected.refusal) {
      throw std::runtime_error(core::text("only one refused: ", actual.refusal, expected.refusal));
    }
    std::map<std::string, float> errors = large_errors(actual, expected);
    ++tally_.calls;
    if (!actual.refusal.empty()) ++tally_.refused;
    if (!errors.empty()) ++tally_.unstable;
    std::map<std::string, float> moves;
    for (int run = 0; run < kNoisyRuns && !errors.empty(); ++run) {
      const float noise = run % 2 == 0 ? kNoise : -kNoise;
      Outcome noisy = on_reference(call, turn, make_noisy_backend(noise, run / 2));
      std::erase_if(errors, [&](const auto& error) {
        const auto& [name, size] = error;
        const float move = distance(noisy.results[name], expected.results[name]);
        if (std::isfinite(move)) moves[name] = std::max(moves[name], move);
        return size <= kNoiseMargin * moves[name];
      });
    }
    std::string list;
    for (const auto& [name, error] : errors) {
      list += core::text(name, " is off by ", error, " in ", largest(expected.results[name]),
                         ", and noise moves it by ", moves[name], '\n');
    }
    if (!list.empty()) throw std::runtime_error(list);
  }

  // A refusal names the least budget, under which the most is computed twice.
  Outcome within_least_budget(const Call& call, const Turn& turn) {
    for (uint64_t budget = 0;;) {
      try {
        return observe(call.make, turn);
      } catch (const Error& error) {
        const std::string message = error.what();
        if (error.status() != HONE_OUT_OF_MEMORY) throw;
        const uint64_t least = std::stoull(message.substr(message.rfind('(') + 1));
        if (least <= std::exchange(budget, least)) throw;
        log_ += core::text(", budget ", budget);
        *session_ = open(make_backend_(options_.threads), budget);
        session_->load_checkpoint(state_);
      }
    }
  }

  [[nodiscard]] Outcome on_reference(const Call& call, const Turn& turn,
                                     std::unique_ptr<core::Backend> noisy = nullptr) const {
    Session reference = open(std::move(noisy));
    reference.load_checkpoint(state_);
    return observe(call.equivalent != nullptr ? call.equivalent : call.make,
                   {reference, model_, options_, turn.batch, turn.dice});
  }

  Dice dice_;
  RandomModel model_;
  std::vector<std::byte> file_;
  const MakeBackend& make_backend_;
  Tally& tally_;
  Options options_;
  std::optional<Session> session_;
  std::vector<std::byte> state_;  // the session's, before the latest call
  std::string log_;
};

}  // namespace

std::string run_trial(uint64_t seed, const MakeBackend& make_backend, Tally& tally) {
  Trial trial(seed, make_backend, tally);
  try {
    trial.run();
    return {};
  } catch (const std::exception& error) {
    return core::text(trial.story(), "\nThe last call went wrong:\n", error.what());
  }
}

}  // namespace hone::property
