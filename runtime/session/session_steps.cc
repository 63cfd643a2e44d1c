#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/session/finite_inputs.h"
#include "runtime/session/session.h"

namespace hone::core {
namespace {

// The outputs of the graphs in transforms/pipelines.h.
constexpr size_t kLoss = 0;
constexpr size_t kGradientSquares = 1;  // in training
constexpr size_t kScores = 1;           // in evaluation

Mode mode_for(Arrays labels) { return labels.empty() ? Mode::kInfer : Mode::kTrain; }

bool is_dense_float32(const ArrayView& array) {
  return array.type == DataType::kFloat32 && array.row_stride == 0;
}

// Steps hold integers as floats.
void check_exact(std::string_view input, std::span<const float> integers) {
  constexpr int64_t kLimit = int64_t{1} << std::numeric_limits<float>::digits;
  const auto found =
      std::ranges::find_if(integers, [](float value) { return std::abs(value) >= kLimit; });
  if (found == integers.end()) return;
  fail(ErrorKind::kUnsupported, "input \"", input, "\" holds ", *found, " at element ",
       found - integers.begin(), ", and integers have to be smaller than ", kLimit);
}

// Sets the accuracy and the count. `labels` have passed `rules`.
void score_classes(std::span<const float> scores, const ArrayView& labels, const Labels& rules,
                   Metrics& metrics) {
  const size_t width = size_of(labels.type);
  int64_t right = 0;
  metrics.count = 0;
  for (size_t i = 0; i < labels.bytes.size() / width; ++i) {
    float label = 0;
    decode_floats(labels.type, labels.bytes.subspan(i * width, width), &label);
    if (rules.ignores(label)) continue;
    const std::span<const float> row = scores.subspan(i * rules.classes, rules.classes);
    if (std::max_element(row.begin(), row.end()) - row.begin() == std::lround(label)) ++right;
    ++metrics.count;
  }
  metrics.accuracy =
      static_cast<float>(right) / static_cast<float>(std::max<int64_t>(metrics.count, 1));
}

[[noreturn]] void explain_not_finite(const Call& call, std::string_view what) {
  for (const ArrayView& array : std::span(call.arrays).first(call.input_count)) {
    if (is_dense_float32(array)) check_finite(array.name, array.bytes);
  }
  fail(ErrorKind::kNotFinite, what, " is not finite, though the inputs are. Nothing was changed. ",
       "Check the inputs' scale, or go back to earlier weights and lower the learning rate.");
}

}  // namespace

float Session::train_step(Mode mode, Arrays inputs, Arrays labels) {
  const CachedProgram& cached = run_call(mode, inputs, labels);
  Program& program = *cached.program;
  const float loss = program.output(kLoss)[0];
  if (!std::isfinite(loss)) explain_not_finite(call_, "the loss");
  if (!std::isfinite(program.output(kGradientSquares)[0])) {
    explain_not_finite(call_, "a gradient or a batch statistic");
  }
  std::span<const std::string> left_behind;
  if (options_.training.optimizer.kind != Optimizer::Kind::kSgd) left_behind = cached.roster.idle;
  for (const std::string& weight : left_behind)
    progress_.missed_steps.try_emplace(weight);  // may fail
  if (store_.replica() != nullptr && !store_.is_behind()) progress_on_host_ = progress_;
  program.commit();
  ++progress_.steps;
  if (next_step_updates()) {
    ++progress_.updates;
    ++progress_.optimizer_steps;
    for (const std::string& weight : left_behind) ++progress_.missed_steps[weight];
    progress_.drop_pending();
  } else {
    ++progress_.pending_steps;
    progress_.pending_samples += call_.batch();
  }
  return loss;
}

Metrics Session::evaluate(Arrays inputs, Arrays labels) {
  const CachedProgram& cached = run_call(Mode::kEvaluate, inputs, labels);
  const Program& program = *cached.program;
  Metrics metrics = {program.output(kLoss)[0], std::numeric_limits<float>::quiet_NaN(),
                     call_.batch()};
  if (!std::isfinite(metrics.loss)) explain_not_finite(call_, "the loss");
  const auto rules = std::ranges::find(cached.labels, Labels::Kind::kClasses, &Labels::kind);
  if (rules != cached.labels.end()) {
    score_classes(program.output(kScores), labels[rules - cached.labels.begin()], *rules, metrics);
  }
  return metrics;
}

PortArrays Session::compute(Mode mode, Arrays inputs) {
  const Program& program = *run_call(mode, inputs, {}).program;
  return results_of(program, mode == Mode::kFeatures ? features() : model().outputs);
}

std::optional<PortArrays> Session::infer_if_warm(Arrays inputs) {
  match(warm_inference_, Mode::kInfer, inputs, {});
  CachedProgram* cached = programs_.find(warm_inference_);
  if (cached == nullptr || !programs_.has_arena()) return std::nullopt;
  start(*cached, warm_inference_);
  cached->program->run();
  return results_of(*cached->program, model().outputs);
}

Profile Session::profile(Arrays inputs, Arrays labels, int runs) {
  Program& program = *start_call(mode_for(labels), inputs, labels).program;
  const Peak peak = backend_->measure_peak();
  return profile_program(program, programs_.lend_arena(), call_.arrays, runs, peak);
}

Verification Session::verify(Arrays inputs, Arrays labels) {
  start_call(mode_for(labels), inputs, labels);  // which checks their values
  NamedTensors state;
  for (const std::string& name : store_.names()) state[name] = store_.read(name);
  match(call_, mode_for(labels), inputs, labels);
  const LossGraph source = build_graph(call_);
  add_delays(call_, source.roster);
  return verify_backend(source.graph, *backend_, call_.arrays, state);
}

MemoryEstimate Session::estimate_memory(Arrays inputs, Arrays labels) {
  match(call_, mode_for(labels), inputs, labels);
  const Footprint footprint = programs_.measure(call_, build_graph(call_));
  int64_t weights = footprint.kept;
  for (const Parameter& parameter : parameters()) {
    if (parameter.is_state()) weights += footprint.states.at(parameter.name);
  }
  const auto bytes = [](int64_t floats) { return static_cast<uint64_t>(bytes_of(floats)); };
  return {.parameters = bytes(weights),
          .optimizer = bytes(footprint.total() - weights - footprint.arena),
          .activations = bytes(footprint.arena)};
}

// Hands the program, which the cache has found or added last, the arrays, and checks their values.
void Session::start(CachedProgram& cached, const Call& call) {
  Program& program = *cached.program;
  program.start(programs_.lend_arena(), call.arrays);
  for (size_t i = 0; i < call.input_count; ++i) {
    const ArrayView& array = call.arrays[i];
    const bool can_wait = is_dense_float32(array) && cached.gradients_expose_input[i];
    if (is_floating(array.type) && !can_wait) {
      check_finite(array.name, std::as_bytes(program.input(i)));
    }
    if (is_wide_integer(array.type) && !cached.signature.is_decided_by(i)) {
      check_exact(array.name, program.input(i));
    }
  }
  for (size_t i = 0; i < cached.labels.size(); ++i) {
    cached.labels[i].check(program.input(call.input_count + i));
  }
}

CachedProgram& Session::start_call(Mode mode, Arrays inputs, Arrays labels) {
  match(call_, mode, inputs, labels);
  CachedProgram* cached = programs_.find(call_);
  if (cached == nullptr || !cached->roster.suits(history())) {
    if (cached != nullptr) programs_.drop_found();
    cached = &programs_.add(call_, build_graph(call_));
    trim_heap();
  }
  add_delays(call_, cached->roster);
  start(*cached, call_);
  return *cached;
}

CachedProgram& Session::run_call(Mode mode, Arrays inputs, Arrays labels) {
  if (mode != Mode::kInfer) stop_if(&turns_.is_cancelled);
  CachedProgram& cached = start_call(mode, inputs, labels);
  if (mode == Mode::kInfer) {
    cached.program->run();
    return cached;
  }
  std::optional<Unlocked> for_inference;
  if (programs_.infers_aside()) for_inference.emplace(turns_.state);
  cached.program->run_unless(&turns_.is_cancelled);
  return cached;
}

PortArrays Session::results_of(const Program& program, std::span<const Port> ports) {
  results_.resize(ports.size());
  for (size_t i = 0; i < ports.size(); ++i) {
    results_[i] = {.shape = program.output_shape(i), .bytes = std::as_bytes(program.output(i))};
  }
  return {results_, ports};
}

}  // namespace hone::core
