#include "runtime/layer_benchmarks.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "graph/error.h"
#include "runtime/kernel_arguments.h"
#include "transforms/differentiate.h"
#include "transforms/remove_dead_nodes.h"

namespace hone::core {
namespace {

constexpr std::string_view kUntimed = "set-up";

BenchmarkLayer conv_layer(std::string name, const Shape& x, int64_t outputs, int64_t size,
                          int64_t stride = 1, int64_t groups = 1) {
  const Window::Pair pad = {size / 2, size / 2};
  const Conv conv = {{{size, size}, {stride, stride}, {1, 1}, pad, pad}, groups};
  return {.family = x[2] * x[3] == 1 ? "fc" : "conv",
          .name = std::move(name),
          .primitive = conv,
          .inputs = {x, {outputs, x[1] / groups, size, size}},
          .is_first = x[1] == 3};
}

BenchmarkLayer norm_layer(std::string name, const Shape& x) {
  const Shape channels = {1, x[1], 1, 1};
  return {"batch norm", std::move(name), BatchNorm{1e-5F}, {x, channels, channels}};
}

Graph graph_of(const BenchmarkLayer& layer) {
  Graph graph;
  for (const Shape& shape : layer.inputs) graph.add_input("operand", shape);
  ValueIds operands = graph.inputs;
  graph.outputs = {graph.add(layer.primitive, operands)};
  if (!layer.backward) return graph;

  const ValueId y = graph.outputs.front();
  if (layer.is_first) operands.erase(operands.begin());
  graph.outputs = differentiate(graph, {{y, graph.add_input("dy", graph.shape(y))}}, operands);
  graph.nodes.front().origin = std::string(kUntimed);
  return graph;
}

Tensor noise(const Shape& shape) {
  std::vector<float> values(element_count(shape));
  for (size_t i = 0; i < values.size(); ++i) values[i] = std::sin(static_cast<float>(i % 1009));
  return Tensor::of_floats(shape, values);
}

}  // namespace

std::vector<BenchmarkLayer> benchmark_layers() {
  std::vector<BenchmarkLayer> layers;
  for (BenchmarkLayer layer : {
           conv_layer("resnet stem 7x7", {8, 3, 224, 224}, 64, 7, 2),
           conv_layer("resnet 3x3 at 56", {8, 64, 56, 56}, 64, 3),
           conv_layer("resnet 3x3 at 7", {8, 512, 7, 7}, 512, 3),
           conv_layer("resnet 3x3 stride 2", {8, 128, 28, 28}, 256, 3, 2),
           conv_layer("mobilenet expand at 56", {8, 24, 56, 56}, 144, 1),
           conv_layer("mobilenet project at 14", {8, 576, 14, 14}, 96, 1),
           conv_layer("mobilenet depthwise 3x3", {8, 144, 56, 56}, 144, 3, 1, 144),
           conv_layer("mobilenet depthwise 5x5", {8, 240, 14, 14}, 240, 5, 1, 240),
           norm_layer("resnet at 56", {8, 64, 56, 56}),
           norm_layer("mobilenet at 7", {8, 960, 7, 7}),
           conv_layer("mlp 784 to 512", {32, 784, 1, 1}, 512, 1),
           conv_layer("classifier 1280 to 1000", {8, 1280, 1, 1}, 1000, 1),
           conv_layer("transformer 384 to 1536", {512, 384, 1, 1}, 1536, 1),
       }) {
    layers.push_back(layer);
    layer.backward = true;
    layers.push_back(std::move(layer));
  }
  return layers;
}

LayerBenchmark::LayerBenchmark(const BenchmarkLayer& layer, Backend& backend) {
  Graph graph = graph_of(layer);
  for (const ValueId input : graph.inputs) inputs_.push_back(noise(graph.shape(input)));
  for (const ValueIds* ends : {&graph.inputs, &graph.outputs}) {
    for (const ValueId value : *ends) {
      bytes_ += static_cast<double>(bytes_of(element_count(graph.shape(value))));
    }
  }
  if (const auto* conv = std::get_if<Conv>(&layer.primitive)) {
    const Shape y = graph.shape(graph.nodes.front().outputs[0]);
    flops_ =
        conv_shape(*conv, layer.inputs[0], y).flops() * static_cast<double>(graph.outputs.size());
  }

  remove_dead_nodes(graph);
  const Schedule schedule =
      make_schedule(std::move(graph), backend, [](const Value&) { return true; });
  const Planner planner = [](const TaskList& list) { return plan_arena(list); };
  program_ = backend.load(schedule, make_itinerary(schedule, backend, planner), no_state_);
  arena_ = backend.allocate_arena(program_->itinerary().arena_floats);
}

double LayerBenchmark::seconds(int runs) {
  std::vector<ArrayView> views;
  views.reserve(inputs_.size());
  for (const Tensor& input : inputs_) views.push_back({.bytes = input.bytes()});
  double total = 0;
  for (const Profile::Launch& launch :
       profile_program(*program_, *arena_, views, runs, {1, 1}).launches) {
    if (launch.origin != kUntimed && launch.kernel != name_of(Relayout{})) total += launch.seconds;
  }
  return total;
}

Profile profile_layers(Backend& backend, std::string_view only, int runs) {
  std::vector<BenchmarkLayer> layers = benchmark_layers();
  std::erase_if(layers, [&](const BenchmarkLayer& layer) {
    return layer.family != only && layer.name.find(only) == std::string::npos;
  });
  if (layers.empty()) {
    fail(ErrorKind::kInvalidArgument, "\"", only,
         "\" is none of conv, batch norm and fc, and is in no benchmark's name");
  }
  Profile profile = {.peak = backend.measure_peak()};
  for (const BenchmarkLayer& layer : layers) {
    LayerBenchmark benchmark(layer, backend);
    profile.launches.push_back(
        {.kernel = layer.family + (layer.backward ? " backward" : " forward"),
         .origin = layer.name,
         .shapes = to_string(layer.inputs.front()),
         .seconds = benchmark.seconds(runs),
         .flops = benchmark.flops(),
         .bytes = benchmark.bytes(),
         .floor_seconds = std::max(benchmark.flops() / profile.peak.flops_per_second,
                                   benchmark.bytes() / profile.peak.bytes_per_second)});
  }
  return profile;
}

}  // namespace hone::core
