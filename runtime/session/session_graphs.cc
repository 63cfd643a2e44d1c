// From a call to the step graph that serves it.
#include <algorithm>
#include <limits>

#include "runtime/run_once.h"
#include "runtime/session/session.h"
#include "transforms/tuning/frozen_prefix.h"
#include "transforms/tuning/measure_statistics.h"

namespace hone::core {
namespace {

// Two whole numbers that a float holds exactly. A step that is repeated, or resumed from a
// checkpoint, gets the same ones.
std::array<float, 2> random_key(uint64_t seed, int64_t step) {
  constexpr uint64_t kOddMultiplier = 0x9E3779B97F4A7C15;  // carries each bit into the top ones
  constexpr int kBits = std::numeric_limits<float>::digits;
  return {static_cast<float>((seed * kOddMultiplier >> (64 - kBits)) ^ (step >> kBits)),
          static_cast<float>(step % (1 << kBits))};
}

template <size_t kCount>
ArrayView control(std::span<const float, kCount> values) {
  static constexpr std::array<int64_t, 1> kShape = {kCount};
  return {.shape = kShape, .bytes = std::as_bytes(values)};
}

CompileTime compile_time(Call& call) {
  const auto read_input = [&call](size_t input) {
    const ArrayView& array = call.arrays[input];
    if (array.bytes.size() != element_count(array.shape) * size_of(array.type)) {
      fail(ErrorKind::kInvalidArgument, "input \"", array.name,
           "\" decides a shape, so its values are needed, with no row stride");
    }
    call.deciding_inputs.insert(input);
    std::vector<float> values(element_count(array.shape));
    decode_floats(array.type, array.bytes, values.data());
    return Tensor::of_floats({array.shape.begin(), array.shape.end()}, values);
  };
  return {evaluate_on_reference_backend, read_input};
}

}  // namespace

const std::vector<Port>& Session::features() {
  if (!features_) features_ = feature_ports(promoted());
  return *features_;
}

void Session::match(Call& call, Mode mode, Arrays inputs, Arrays labels) {
  call.has_features = !inputs.empty() && inputs[0].name.starts_with(kFeaturePrefix);
  if (call.has_features && mode > Mode::kForward) {
    fail(ErrorKind::kInvalidArgument, "this call takes the model's own inputs, and not features");
  }
  call.match(call.has_features ? features() : model().inputs, model().outputs, mode, inputs,
             labels);
  if (is_training(mode) || mode == Mode::kForward) add_controls(call);
}

void Session::add_controls(Call& call) {
  // The kept gradient is the mean over the samples since the last update.
  const auto earlier = static_cast<double>(progress_.pending_samples);
  const auto latest = static_cast<double>(call.batch());
  const int64_t number = next_step_updates() ? progress_.optimizer_steps + 1 : 0;
  controls_ = {.schedule = {scheduled_rate(), static_cast<float>(number), 1},
               .keep = static_cast<float>(earlier / (earlier + latest)),
               .take = static_cast<float>(latest / (earlier + latest)),
               .random_key = random_key(progress_.seed, progress_.steps)};
  if (is_training(call.mode)) call.arrays.push_back(control<3>(controls_.schedule));
  if (is_training(call.mode) && options_.training.accumulates) {
    for (const float* factor : {&controls_.keep, &controls_.take}) {
      call.arrays.push_back({.bytes = std::as_bytes(std::span(factor, 1))});
    }
  }
  call.arrays.push_back(control<2>(controls_.random_key));
}

// They depend on the program, so they are no part of what it is found by.
void Session::add_delays(Call& call, const Roster& roster) {
  if (roster.cohorts.size() < 2) return;
  delays_.clear();
  for (const std::vector<std::string>& cohort : std::span(roster.cohorts).subspan(1)) {
    delays_.push_back(static_cast<float>(history().missed_by(cohort.front())));
  }
  call.arrays.insert(call.arrays.end() - 1, {.bytes = std::as_bytes(std::span(delays_))});
}

History Session::history() const {
  return {progress_.missed_steps.empty() ? nullptr : &progress_.missed_steps,
          [this](const std::string& slot) { return has_written(slot); }};
}

std::vector<Objective> Session::objectives(const Call& call) const {
  std::vector<Objective> list;
  for (const ArrayView& labels : call.labels()) {
    const std::string& output = model().outputs[call.labelled_outputs[list.size()]].name;
    const int64_t earlier = std::ranges::count(list, output, &Objective::output);
    list.push_back({.loss = call.mode == Mode::kBackward ? LossOptions{LossKind::kGivenGradient}
                                                         : options_.loss_for(output, earlier),
                    .output = output,
                    .label_shape = Shape(labels.shape.begin(), labels.shape.end()),
                    .label_type = labels.type});
  }
  return list;
}

PromotedModel Session::model_for(const Call& call) const {
  return call.has_features ? after_frozen_prefix(promoted(), call.input_shapes()) : promoted();
}

LossGraph Session::build_graph(Call& call) const {
  const std::vector<Shape> shapes = call.input_shapes();
  const CompileTime known = compile_time(call);
  const BatchNormOptions& batch_norm = options_.training.batch_norm;
  switch (call.mode) {
    case Mode::kTrain:
    case Mode::kBackward:
      return training_graph(model_for(call), shapes, objectives(call), options_.training, known,
                            history());
    case Mode::kEvaluate:
      return evaluation_graph(model_for(call), shapes, objectives(call), known);
    case Mode::kForward:
      return {forward_graph(model_for(call), shapes, batch_norm, known)};
    case Mode::kFeatures:
      return {inference_graph(frozen_prefix(promoted(), shapes, known.evaluate), shapes, known)};
    case Mode::kNormStatistics:
      return {batch_norm_statistics_graph(promoted(), shapes, batch_norm, known)};
    case Mode::kConvolutionStatistics:
      return {convolution_statistics_graph(promoted(), shapes, known)};
    case Mode::kInfer:
      break;
  }
  return {inference_graph(model_for(call), shapes, known)};
}

Labels Session::expected_labels(Arrays inputs, std::string_view output) {
  match(call_, Mode::kInfer, inputs, {});
  const std::string& name = model().outputs[find_port(model().outputs, "output", output, 0)].name;
  return labels_of(model_for(call_), call_.input_shapes(),
                   {.loss = options_.loss_for(name, 0), .output = name}, compile_time(call_));
}

}  // namespace hone::core
