#include <algorithm>

#include "runtime/vulkan/kernels/images.h"
#include "runtime/vulkan/kernels/plain.h"

namespace hone::core::vulkan {
namespace {

constexpr int64_t kItemsAtOnce = kGroupThreads / 4;

// The struct of shaders/include/channelwise.glsl.
struct Runs {
  int64_t channels;
  int64_t items;
  int64_t parts = 1;
  int64_t length = kItemsAtOnce;

  [[nodiscard]] int64_t count() const { return divide_up(items, length); }
  [[nodiscard]] int64_t slots() const { return count() * parts; }
  [[nodiscard]] int64_t groups() const { return slots() * divide_up(channels, kBlock); }
  [[nodiscard]] Parameters parameters() const {
    return Parameters::of(items, length, Divisor{parts}, Divisor{count()});
  }
};

// Longer runs have fewer sums to merge, as far as they leave enough threads.
Runs lengthened(Runs runs, int64_t most_turns, const VulkanLimits& limits) {
  const int64_t spare = runs.groups() * kGroupThreads / (2 * limits.busy_threads);
  runs.length *= std::clamp<int64_t>(spare, 1, most_turns);
  return runs;
}

void dispatch_sliding(Site& site, Shader shader, const Sliding& sliding, int64_t most_turns,
                      const Operand& last) {
  const Shape& y = site.out().shape;
  const Runs runs = lengthened({y[1], sliding.places, sliding.phases}, most_turns, site.limits);
  const Sink sink(site, y, runs.slots());
  site.dispatch({shader}, runs.groups(), runs.parameters(),
                source_parameters(site, site.launch.prologues[0]), sink.parameters(),
                sliding.parameters, last);
  sink.finish();
}

void dispatch_pass(Site& site, const Shape& shape, const Parameters& source, int64_t copies) {
  const int64_t rows = shape[0] * shape[2] * shape[3];
  const Runs runs = lengthened({shape[1], rows}, 16, site.limits);
  const Sink sink(site, shape, runs.slots());
  site.dispatch({Shader::kPass}, runs.groups(), runs.parameters(), source, sink.parameters(),
                copies, rows * round_up(shape[1], kBlock) / 4);
  sink.finish();
}

}  // namespace

void plan_pass(Site& site) {
  const Prologue& x = site.launch.prologues[0];
  site.work.name = "pass";
  dispatch_pass(site, site.graph.shape(x.x.image), source_parameters(site, x), 1);
}

void plan_epilogue_of_copies(Site& site, const Operand& copies, int64_t count) {
  Parameters source = source_parameters(site, {.x = {site.output()}});
  source.slots.front().operand = for_reading(copies);
  dispatch_pass(site, site.out().shape, source, count);
}

void plan_sample_sums(Site& site) {
  const std::vector<Prologue>& factors = site.launch.prologues;
  const Shape& x = site.in(0).shape;
  const Runs runs = {.channels = x[1], .items = x[0] * x[2] * x[3], .length = x[2] * x[3]};
  const Sink sink(site, site.out().shape, runs.slots());
  site.work.name = "sample sums";
  site.dispatch({Shader::kSampleSums}, runs.groups(), runs.parameters(),
                source_parameters(site, factors.front()), source_parameters(site, factors.back()),
                sink.parameters(), factors.size() > 1, site.launch.node.as<Sum>()->factor);
  sink.finish();
}

void plan_max_pool(Site& site, const kernels::ConvShape& shape) {
  const Sliding sliding(site, shape);
  const ValueIds& writes = site.launch.writes;
  Operand winners;
  if (sliding.is_backward) {
    winners = site.read(site.input(1));
  } else if (std::count(writes.begin(), writes.end(), site.output(1)) > 0) {
    winners = site.write(site.output(1));
  }
  dispatch_sliding(site, Shader::kMaxPool, sliding, 8, winners);
}

void plan_depthwise(Site& site, const kernels::ConvShape& shape) {
  const Sliding sliding(site, shape, 4);
  const bool has_filter = site.launch.node.inputs.size() > 1;
  if (has_filter) site.work.name = sliding.is_backward ? "depthwise data gradient" : "depthwise";
  dispatch_sliding(site, Shader::kDepthwise, sliding, 4,
                   site.read(has_filter ? site.input(1) : kNoValue));
}

void plan_depthwise_filter(Site& site, const kernels::ConvShape& shape) {
  constexpr int64_t kTapsAtOnce = 9;
  const Runs runs = lengthened({shape.input_channels, shape.output_rows(),
                                divide_up(shape.taps(), kTapsAtOnce), 8 * kItemsAtOnce},
                               16, site.limits);
  const PartialSums gradient(site, site.output(), runs.count());
  site.work.name = "depthwise filter gradient";
  site.dispatch({Shader::kDepthwiseFilter}, runs.groups(), runs.parameters(),
                source_parameters(site, site.launch.prologues[0]),
                source_parameters(site, site.launch.prologues[1]), Sliding(site, shape).parameters,
                gradient.operand(), gradient.floats() / 4);
  gradient.add_up();
}

}  // namespace hone::core::vulkan
