#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/run_once.h"
#include "runtime/session/finite_inputs.h"
#include "runtime/session/session.h"

namespace hone::core {
namespace {

// The outputs of the graphs in transforms/pipelines.h.
constexpr size_t kLoss = 0;
constexpr size_t kGradientSquares = 1;  // in training
constexpr size_t kScores = 1;           // in evaluation

constexpr std::array<int64_t, 1> kScheduleShape = {3};
constexpr std::array<int64_t, 1> kKeyShape = {2};

Mode mode_for(Arrays labels) { return labels.empty() ? Mode::kInfer : Mode::kTrain; }

bool is_dense_float32(const ArrayView& array) {
  return array.type == DataType::kFloat32 && array.row_stride == 0;
}

// Two whole numbers that a float holds exactly. A step that is repeated, or resumed from a
// checkpoint, gets the same ones.
std::array<float, 2> random_key(uint64_t seed, int64_t step) {
  constexpr uint64_t kOddMultiplier = 0x9E3779B97F4A7C15;  // carries each bit into the top ones
  constexpr int kBits = std::numeric_limits<float>::digits;
  return {static_cast<float>((seed * kOddMultiplier >> (64 - kBits)) ^ (step >> kBits)),
          static_cast<float>(step % (1 << kBits))};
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

// `labels` have been checked to be whole numbers below `classes`.
float accuracy(std::span<const float> scores, const ArrayView& labels, int64_t classes) {
  const size_t width = size_of(labels.type);
  const size_t count = labels.bytes.size() / width;
  int64_t right = 0;
  for (size_t i = 0; i < count; ++i) {
    float label = 0;
    decode_floats(labels.type, labels.bytes.subspan(i * width, width), &label);
    const std::span<const float> row = scores.subspan(i * classes, classes);
    if (std::max_element(row.begin(), row.end()) - row.begin() == std::lround(label)) ++right;
  }
  return static_cast<float>(right) / static_cast<float>(count);
}

}  // namespace

float Session::train_step(Arrays inputs, Arrays labels) {
  Program& program = *start_call(Mode::kTrain, inputs, labels).program;
  program.run();
  const float loss = program.output(kLoss)[0];
  if (!std::isfinite(loss)) explain_not_finite("the loss");
  if (!std::isfinite(program.output(kGradientSquares)[0])) {
    explain_not_finite("a gradient or a batch statistic");
  }
  program.commit();
  ++state_.steps;
  ++state_.optimizer_steps;
  return loss;
}

Metrics Session::evaluate(Arrays inputs, Arrays labels) {
  CachedProgram& cached = start_call(Mode::kEvaluate, inputs, labels);
  cached.program->run();
  Metrics metrics = {cached.program->output(kLoss)[0], std::numeric_limits<float>::quiet_NaN()};
  if (!std::isfinite(metrics.loss)) explain_not_finite("the loss");
  if (cached.labels.kind == Labels::Kind::kClasses) {
    metrics.accuracy =
        accuracy(cached.program->output(kScores), call_.labels(), cached.labels.classes);
  }
  return metrics;
}

Arrays Session::infer(Arrays inputs) {
  Program& program = *start_call(Mode::kInfer, inputs, {}).program;
  program.run();
  outputs_.resize(model().outputs.size());
  for (size_t i = 0; i < outputs_.size(); ++i) {
    outputs_[i] = {.shape = program.output_shape(i),
                   .bytes = std::as_bytes(program.output(i)),
                   .name = model().outputs[i].name};
  }
  return outputs_;
}

Profile Session::profile(Arrays inputs, Arrays labels, int runs) {
  Program& program = *start_call(mode_for(labels), inputs, labels).program;
  const Peak peak = backend_->measure_peak();
  return profile_program(program, programs_.lend_arena(), call_.arrays, runs, peak);
}

MemoryEstimate Session::estimate_memory(Arrays inputs, Arrays labels) {
  match_call(mode_for(labels), inputs, labels);
  const Footprint footprint = programs_.measure(call_, build_graph().graph);
  int64_t weights = footprint.kept;
  for (const Parameter& parameter : parameters()) {
    if (parameter.is_state()) weights += footprint.states.at(parameter.name);
  }
  const auto bytes = [](int64_t floats) { return static_cast<uint64_t>(bytes_of(floats)); };
  return {.parameters = bytes(weights),
          .optimizer = bytes(footprint.total() - weights - footprint.arena),
          .activations = bytes(footprint.arena)};
}

Labels Session::expected_labels(Arrays inputs, std::string_view output) {
  match_call(Mode::kInfer, inputs, {});
  const size_t index = find_port(model().outputs, "output", output, 0);
  const Objective objective = {.loss = options_.loss, .output = model().outputs[index].name};
  return evaluation_graph(promoted_, call_.input_shapes(), objective, compile_time()).labels;
}

void Session::match_call(Mode mode, Arrays inputs, Arrays labels) {
  call_.match(model(), mode, inputs, labels);
  if (mode != Mode::kTrain) return;
  schedule_ = {options_.learning_rate, static_cast<float>(state_.optimizer_steps + 1), 1};
  call_.arrays.push_back({.shape = kScheduleShape, .bytes = std::as_bytes(std::span(schedule_))});
  random_key_ = random_key(state_.seed, state_.steps);
  call_.arrays.push_back({.shape = kKeyShape, .bytes = std::as_bytes(std::span(random_key_))});
}

CompileTime Session::compile_time() {
  const auto read_input = [this](size_t input) {
    const ArrayView& array = call_.arrays[input];
    if (array.bytes.size() != element_count(array.shape) * size_of(array.type)) {
      fail(ErrorKind::kInvalidArgument, "input \"", array.name,
           "\" decides a shape, so its values are needed, with no row stride");
    }
    call_.deciding_inputs.insert(input);
    std::vector<float> values(element_count(array.shape));
    decode_floats(array.type, array.bytes, values.data());
    return Tensor::of_floats({array.shape.begin(), array.shape.end()}, values);
  };
  return {evaluate_on_reference_backend, read_input};
}

LossGraph Session::build_graph() {
  const std::vector<Shape> shapes = call_.input_shapes();
  if (call_.mode == Mode::kInfer) return {inference_graph(promoted_, shapes, compile_time()), {}};

  const ArrayView& labels = call_.labels();
  const Objective objective = {.loss = options_.loss,
                               .output = model().outputs[call_.labelled_output].name,
                               .label_shape = Shape(labels.shape.begin(), labels.shape.end()),
                               .label_type = labels.type};
  return call_.mode == Mode::kTrain
             ? training_graph(promoted_, shapes, objective, options_.training, compile_time())
             : evaluation_graph(promoted_, shapes, objective, compile_time());
}

// Finds or compiles the program, hands it the arrays, and checks their values.
CachedProgram& Session::start_call(Mode mode, Arrays inputs, Arrays labels) {
  match_call(mode, inputs, labels);
  CachedProgram* cached = programs_.find(call_);
  if (cached == nullptr) {
    cached = &programs_.add(call_, build_graph());
    trim_heap();
  }
  Program& program = *cached->program;
  program.start(programs_.lend_arena(), call_.arrays);

  for (size_t i = 0; i < call_.input_count; ++i) {
    const ArrayView& array = call_.arrays[i];
    const bool can_wait = is_dense_float32(array) && cached->gradients_expose_input[i];
    if (is_floating(array.type) && !can_wait) {
      check_finite(array.name, std::as_bytes(program.input(i)));
    }
    const bool is_wide_integer = !is_floating(array.type) && size_of(array.type) >= sizeof(float);
    if (is_wide_integer && !cached->signature.is_decided_by(i))
      check_exact(array.name, program.input(i));
  }
  if (mode != Mode::kInfer) cached->labels.check(program.input(call_.input_count));
  return *cached;
}

void Session::explain_not_finite(std::string_view what) const {
  for (const ArrayView& array : std::span(call_.arrays).first(call_.input_count)) {
    if (is_dense_float32(array)) check_finite(array.name, array.bytes);
  }
  fail(ErrorKind::kNotFinite, what, " is not finite, though the inputs are. Nothing was changed. ",
       "Check the inputs' scale, or go back to earlier weights and lower the learning rate.");
}

}  // namespace hone::core
