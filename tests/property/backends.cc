#include "tests/property/backends.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "kernels/tiled/bands.h"
#include "runtime/c_api/session_handle.h"
#include "runtime/host_backend.h"
#include "runtime/kernel_arguments.h"
#include "runtime/reference/reference_backend.h"
#include "tests/property/dice.h"

namespace hone::property {
namespace {

template <typename... Primitives>
bool is_one_of(const core::Node& node) {
  return (... || (node.as<Primitives>() != nullptr));
}

// Of the others, most copy or compare, and noise would push some out of their range.
bool rounds(const core::Node& node) {
  if (const auto* binary = node.as<core::Binary>()) {
    return binary->function <= core::BinaryFunction::kDivide ||
           binary->function == core::BinaryFunction::kMask;
  }
  if (const auto* unary = node.as<core::Unary>()) {
    using enum core::UnaryFunction;
    return unary->function == kAffine || unary->function == kSigmoid || unary->function == kTanh;
  }
  return is_one_of<core::Conv, core::ConvDataGrad, core::ConvFilterGrad, core::MatMul,
                   core::BatchNorm, core::BatchNormGrad, core::LayerNorm, core::LayerNormGrad,
                   core::Softmax, core::SoftmaxGrad, core::Sum, core::SumPool, core::UnaryGrad>(
      node);
}

float spread_of(std::span<const float> values) {
  double squares = 0;
  for (const double value : values) squares += value * value;
  return static_cast<float>(std::sqrt(squares / static_cast<double>(values.size())));
}

class NoisyBackend final : public core::HostBackend {
 public:
  NoisyBackend(float noise, uint64_t seed)
      : noise_(noise), dice_(seed), keeps_equals_(seed % 3 == 1) {}

  std::vector<core::Launch> schedule(
      core::Graph& graph, const std::function<bool(const core::Value&)>& is_settled) override {
    return exact_->schedule(graph, is_settled);
  }

  core::Kernel compile(const core::Graph& graph, const core::Launch& launch) override {
    core::Kernel kernel = exact_->compile(graph, launch);
    if (!rounds(launch.node)) return kernel;
    std::map<core::ValueId, size_t> sizes;
    for (const auto& values : {launch.reads, launch.writes}) {
      for (const core::ValueId value : values)
        sizes[value] = core::element_count(graph.shape(value));
    }
    kernel.run = [this, run = kernel.run, node = launch.node, sizes](const core::Memory& memory) {
      run(memory);
      disturb_results(
          node, [&](core::ValueId value) { return std::span(memory[value], sizes.at(value)); });
    };
    return kernel;
  }

  core::Peak measure_peak() override { return exact_->measure_peak(); }

 private:
  // Batch norm sums a channel's values one after another. Where they are alike, so are the
  // roundings, which then add up, and reach all of its results alike.
  void disturb_results(const core::Node& node, const auto& floats_of) {
    constexpr float kAddedUp = 4;
    const std::span<float> y = floats_of(node.outputs[0]);
    if (is_one_of<core::BatchNormGrad, core::LayerNormGrad>(node)) {
      // Their terms may cancel. Those are dy over the deviation.
      const auto* batch = node.as<core::BatchNormGrad>();
      const float gain =
          batch != nullptr
              ? 1 / std::sqrt(std::ranges::min(floats_of(node.inputs[4])) + batch->epsilon)
              : std::ranges::max(floats_of(node.inputs[2]));
      const float terms = gain * spread_of(floats_of(node.inputs[0]));
      const float common = kAddedUp * draw();
      for (float& value : y) value += terms * (common + draw());
      return;
    }
    if (node.as<core::BatchNorm>() != nullptr) {
      for (float& variance : floats_of(node.outputs[2])) variance *= 1 + kAddedUp * draw();
    }
    const float spread = spread_of(y);
    const float common = draw();
    for (float& value : y) {
      const float error = spread * (keeps_equals_ ? common : draw());
      if (value != std::floor(value)) value += error;
    }
  }

  float draw() { return noise_ * dice_.real(-1, 1); }

  std::unique_ptr<core::Backend> exact_ = core::make_reference_backend();
  float noise_;
  Dice dice_;
  bool keeps_equals_;  // as most kernels do, so that a constant channel stays constant
};

void count_fusions(const core::Graph& graph, const core::Launch& launch, Census& census) {
  const auto count = [&](const char* name, bool is_there) {
    if (is_there) ++census[name];
  };
  for (const core::Prologue& in : launch.prologues) {
    count("scale on reading", in.x.scale != core::kNoValue);
    count("activation on reading", in.activation && !in.is_strided);
    count("correction on reading", in.second.image != core::kNoValue);
    count("sample's scale on reading", in.sample_scale != core::kNoValue);
    count("sample's shift on reading", in.sample_shift != core::kNoValue);
    count("expansion on reading", in.expansion != core::kNoValue);
  }
  if (const auto& out = launch.epilogue) {
    count("scale on writing", out->scale != core::kNoValue);
    count("shift on writing", out->shift != core::kNoValue);
    count("addend on writing", out->addend.image != core::kNoValue);
    count("scaled addend on writing", out->addend.scale != core::kNoValue);
    count("activation on writing", out->activation && out->gate.image == core::kNoValue);
    count("slope on writing", out->gate.image != core::kNoValue);
    if (out->reduction) ++census[core::text(name_of(out->reduction->primitive), " on writing")];
  }
  count("formula", launch.formula.size() > 1);
  for (const core::Node& node : launch.formula) ++census[std::string(name_of(node.primitive))];
  count("run by sample", !launch.parts.empty());
  const std::optional<kernels::ConvShape> shape = core::window_shape(graph, launch.node);
  count("bands", shape && !shape->is_depthwise() && kernels::groups_in_band(*shape) > 1);
}

class CountingBackend final : public core::Backend {
 public:
  CountingBackend(std::shared_ptr<core::Backend> backend, Census& census)
      : backend_(std::move(backend)), census_(census) {}

  std::vector<core::Launch> schedule(
      core::Graph& graph, const std::function<bool(const core::Value&)>& is_settled) override {
    return backend_->schedule(graph, is_settled);
  }

  // A kernel's name goes on with what is fused into it.
  core::Kernel compile(const core::Graph& graph, const core::Launch& launch) override {
    core::Kernel kernel = backend_->compile(graph, launch);
    if (launch.formula.empty() && launch.parts.empty())
      ++census_[kernel.name.substr(0, kernel.name.find(" +"))];
    if (kernel.name.starts_with("winograd")) {
      const kernels::WindowAxis width =
          core::window_shape(graph, launch.node).value_or(kernels::ConvShape{}).width;
      if (width.size == 5) ++census_["winograd 5x5"];
      if (width.dilation > 1) ++census_["winograd dilated"];
    }
    count_fusions(graph, launch, census_);
    return kernel;
  }

  std::unique_ptr<core::Program> load(const core::Schedule& schedule, core::Itinerary itinerary,
                                      core::Store& store) override {
    std::set<int> launches;
    for (const core::Itinerary::Call& call : itinerary.step) {
      if (!launches.insert(call.launch).second) ++census_["recomputation"];
    }
    return backend_->load(schedule, std::move(itinerary), store);
  }

  std::unique_ptr<core::Arena> allocate_arena(int64_t floats) override {
    return backend_->allocate_arena(floats);
  }
  [[nodiscard]] bool propagates_nan() const override { return backend_->propagates_nan(); }
  [[nodiscard]] std::unique_ptr<core::Backend> twin() const override {
    std::unique_ptr<core::Backend> other = backend_->twin();
    return other ? make_counting_backend(std::move(other), census_) : nullptr;
  }
  core::Peak measure_peak() override { return backend_->measure_peak(); }

 private:
  std::shared_ptr<core::Backend> backend_;
  Census& census_;
};

}  // namespace

void put_on(Session& session, std::unique_ptr<core::Backend> backend) {
  session.handle()->session.fall_back(std::move(backend));
}

std::unique_ptr<core::Backend> make_noisy_backend(float noise, uint64_t seed) {
  return std::make_unique<NoisyBackend>(noise, seed);
}

std::unique_ptr<core::Backend> make_counting_backend(std::shared_ptr<core::Backend> backend,
                                                     Census& census) {
  return std::make_unique<CountingBackend>(std::move(backend), census);
}

}  // namespace hone::property
