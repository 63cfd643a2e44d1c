// Convolution, batch norm and FC on each backend. The reference backend is the baseline: its
// convolutions and FC are matrix products on OpenBLAS, on one thread.

#include <benchmark/benchmark.h>

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "graph/error.h"
#include "runtime/cpu/cpu_backend.h"
#include "runtime/layer_benchmarks.h"
#include "runtime/reference/reference_backend.h"
#include "runtime/vulkan/vulkan_backend.h"

namespace hone::core {
namespace {

using MakeBackend = std::function<std::unique_ptr<Backend>()>;

void time_layer(benchmark::State& state, const BenchmarkLayer& layer, const MakeBackend& make) {
  const std::unique_ptr<Backend> backend = make();
  LayerBenchmark benchmark(layer, *backend);
  while (state.KeepRunning()) state.SetIterationTime(benchmark.seconds(1));
  constexpr auto kRate = benchmark::Counter::kIsIterationInvariantRate;
  state.counters["GFLOP"] = {benchmark.flops() / 1e9, kRate};
  state.counters["GB"] = {benchmark.bytes() / 1e9, kRate};
}

void register_layers() {
  std::vector<std::pair<std::string, MakeBackend>> backends = {
      {std::string(describe_reference_backend()), make_reference_backend},
      {"cpu, 1 thread", [] { return make_cpu_backend(1); }},
      {"cpu", [] { return make_cpu_backend(0); }}};
  if (!describe_vulkan_devices().empty()) {
    backends.emplace_back("vulkan", [] { return make_vulkan_backend({}); });
  }
  for (const BenchmarkLayer& layer : benchmark_layers()) {
    for (const auto& [backend, make] : backends) {
      const std::string name =
          text(layer.family, '/', layer.name, layer.backward ? "/backward/" : "/forward/", backend);
      benchmark::RegisterBenchmark(name.c_str(), time_layer, layer, make)
          ->UseManualTime()
          ->MinTime(0.05)
          ->Unit(benchmark::kMillisecond);
    }
  }
}

}  // namespace
}  // namespace hone::core

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  hone::core::register_layers();
  benchmark::RunSpecifiedBenchmarks();
  return 0;
}
