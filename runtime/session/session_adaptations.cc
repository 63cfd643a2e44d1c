#include <algorithm>
#include <cmath>
#include <utility>

#include "graph/name_list.h"
#include "runtime/run_once.h"
#include "runtime/session/session.h"
#include "transforms/edits/probe_shapes.h"
#include "transforms/tuning/layers.h"
#include "transforms/tuning/resize_head.h"
#include "transforms/tuning/restore_batch_norm.h"

namespace hone::core {
namespace {

// `fresh`, with `old` over it where both have a place. They differ along one axis at most.
Tensor overlaid(const Tensor& fresh, const Tensor& old) {
  const Shape& shape = fresh.shape();
  const auto axis = std::ranges::mismatch(shape, old.shape()).in1;
  const int64_t runs = element_count(std::span(shape.begin(), axis));
  std::vector<float> values = fresh.to_floats();
  for (int64_t run = 0; run < runs; ++run) {
    std::copy_n(old.floats().begin() + run * (old.size() / runs),
                std::min(old.size(), fresh.size()) / runs,
                values.begin() + run * (fresh.size() / runs));
  }
  return Tensor::of_floats(shape, values);
}

// Why the model does not run on a sample, or nothing if it does.
std::optional<std::string> fault_of(const PromotedModel& promoted) try {
  probe_shapes(promoted, output_names(promoted.model), sample_shapes(promoted.model, 1),
               evaluate_on_reference_backend);
  return std::nullopt;
} catch (const Error& error) {
  if (error.kind() == ErrorKind::kOutOfMemory) throw;
  return error.what();
}

}  // namespace

// Parameters that are left with no value get a fresh one, and the optimizer starts anew.
void Session::take_on(Structure structure, NamedTensors tensors, Initializer initializer,
                      uint64_t seed) {
  for (const Parameter& parameter : structure.promoted.parameters) {
    if (parameter.is_state() && !tensors.contains(parameter.name) &&
        !has_value_for(parameter, structure)) {
      tensors[parameter.name] = initial_value(parameter, initializer, seed);
    }
  }
  programs_.make_room_for_copies(1);
  write(std::move(structure), std::move(tensors));
  progress_.restart_optimizer();
  trim_heap();
}

void Session::replace_head(std::string_view output, int64_t classes, bool keeps_rows,
                           Initializer initializer, uint64_t seed) {
  const Port& port = model().outputs[find_port(model().outputs, "output", output, 0)];
  const std::string weight = find_head(promoted(), port.name);
  Adaptations adaptations = structure_.adaptations;
  adaptations.heads[weight] = classes;
  if (!keeps_rows) adaptations.adapters.erase(weight);
  Structure structure = build_structure(original_, std::move(adaptations), options_);
  if (const auto fault = fault_of(structure.promoted); fault && !fault_of(promoted())) {
    fail(ErrorKind::kUnsupported,
         "what follows the head depends on its number of classes. End the ",
         "model at an earlier output. With ", classes, " classes: ", *fault);
  }

  PromotedModel scratch = original_;
  const std::vector<std::string> head = resize_head(scratch, weight, classes);
  NamedTensors tensors;
  for (const Parameter& parameter : structure.promoted.parameters) {
    const std::string& name = parameter.name;
    if (!parameter.is_state()) continue;
    if (has_value_for(parameter, structure) && std::ranges::count(head, name) == 0) continue;
    const Tensor fresh = initial_value(parameter, initializer, seed);
    tensors[name] = keeps_rows ? overlaid(fresh, store_.read(name)) : fresh;
  }
  take_on(std::move(structure), std::move(tensors), initializer, seed);
}

void Session::add_lora(const std::string& glob, const Adapter& adapter, uint64_t seed) {
  Adaptations adaptations = structure_.adaptations;
  NameList names;
  bool has_match = false;
  for (const std::string& weight : adaptable_weights(promoted(), evaluate_on_reference_backend)) {
    names.add(weight);
    if (!glob_matches(glob, weight)) continue;
    has_match = true;
    const auto [found, is_new] = adaptations.adapters.try_emplace(weight, adapter);
    if (!is_new && found->second != adapter) {
      fail(ErrorKind::kInvalidArgument, '"', weight, "\" has LoRA already, of rank ",
           found->second.rank, " and alpha ", found->second.alpha);
    }
  }
  if (!has_match) {
    fail(ErrorKind::kInvalidArgument, "the pattern \"", glob,
         "\" matches no matrix or pointwise filter for LoRA. ",
         names.empty() ? "The model has none, a new head aside" : "They are: ", names.str());
  }
  if (adaptations == structure_.adaptations) return;
  take_on(build_structure(original_, std::move(adaptations), options_), {}, Initializer::kLinear,
          seed);
}

// The mean over the batches, by their sizes, of each of a graph's named outputs.
NamedTensors Session::measure(Mode mode, Arrays inputs, size_t batches) {
  struct Total {
    std::vector<double> sums;
    double samples = 0;
  };
  if (batches == 0) fail(ErrorKind::kInvalidArgument, "there is no batch to measure");
  std::map<std::string, Total> totals;
  const size_t count = inputs.size() / batches;
  for (size_t batch = 0; batch < batches; ++batch) {
    const CachedProgram& cached = run_call(mode, inputs.subspan(batch * count, count), {});
    const auto samples = static_cast<double>(call_.batch());
    for (size_t i = 0; i < cached.output_names.size(); ++i) {
      const std::span<const float> values = cached.program->output(i);
      Total& total = totals[cached.output_names[i]];
      total.sums.resize(values.size());
      for (size_t c = 0; c < values.size(); ++c) total.sums[c] += samples * values[c];
      total.samples += samples;
    }
  }

  NamedTensors means;
  for (const auto& [name, total] : totals) {
    std::vector<float> values;
    for (const double sum : total.sums) {
      if (!std::isfinite(sum)) fail(ErrorKind::kNotFinite, '"', name, "\" comes out as ", sum);
      values.push_back(static_cast<float>(sum / total.samples));
    }
    const Shape shape = store_.contains(name) ? store_.shape(name) : Shape{std::ssize(values)};
    means[name] = Tensor::of_floats(shape, values);
  }
  return means;
}

void Session::restore_batch_norm(Arrays inputs, size_t batches) {
  NamedTensors tensors = measure(Mode::kConvolutionStatistics, inputs, batches);
  Adaptations adaptations = structure_.adaptations;
  for (const BareConvolution& convolution : find_bare_convolutions(promoted())) {
    adaptations.restored_norms.insert(convolution.weight);
    add_neutral_scale_and_shift(tensors, convolution.weight);
  }
  Structure structure = build_structure(original_, std::move(adaptations), options_);
  const auto wanted = index_parameters(structure.promoted);
  std::erase_if(tensors, [&](const auto& entry) { return !wanted.contains(entry.first); });
  take_on(std::move(structure), std::move(tensors), {}, 0);
}

void Session::reestimate_batch_norm(Arrays inputs, size_t batches) {
  write(measure(Mode::kNormStatistics, inputs, batches));
}

}  // namespace hone::core
