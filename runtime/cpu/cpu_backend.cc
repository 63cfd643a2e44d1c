#include "runtime/cpu/cpu_backend.h"

#include <algorithm>

#include "kernels/simd/gemm.h"
#include "kernels/simd/update.h"
#include "kernels/tiled/lstm.h"
#include "runtime/buffer.h"
#include "runtime/cpu/plain_kernels.h"
#include "runtime/cpu/sample_run_kernel.h"
#include "runtime/cpu/staged_kernels.h"
#include "runtime/host_backend.h"
#include "runtime/kernel_arguments.h"
#include "runtime/reference/bind_kernel.h"
#include "runtime/stopwatch.h"
#include "transforms/bypass_expands.h"
#include "transforms/choose_layouts.h"
#include "transforms/fusion/formulas.h"
#include "transforms/fusion/sample_runs.h"
#include "transforms/remove_dead_nodes.h"
#include "transforms/reverse_narrow_convolutions.h"
#include "transforms/stage_batch_norm.h"
#include "transforms/unroll_lstms.h"

namespace hone::core {
namespace {

Kernel write_zeros(const Graph& graph, const Launch& launch) {
  std::vector<std::pair<ValueId, int64_t>> sizes;
  for (const ValueId value : launch.writes) {
    sizes.emplace_back(value, storage_size(graph.values[value].shape, graph.values[value].layout));
  }
  return {.name = "zeros", .run = [sizes](const Memory& memory) {
            for (const auto& [value, floats] : sizes) std::fill_n(memory[value], floats, 0.0F);
          }};
}

Kernel compile_on(CpuDevice& device, const Graph& graph, const Launch& launch) {
  if (lacks_elements(graph, launch.node)) return write_zeros(graph, launch);
  if (is_staged(launch)) return compile_staged(graph, launch, device);
  const Site site = {graph, launch, device};
  if (!launch.formula.empty()) return compile_formula(site);
  Kernel kernel = std::visit(
      [&](const auto& primitive) {
        if constexpr (requires { compile_plain(primitive, site); }) {
          return compile_plain(primitive, site);
        } else {
          return bind_reference_kernel(graph, launch.node);
        }
      },
      launch.node.primitive);
  if (kernel.name.empty()) kernel.name = name_of(launch.node.primitive);
  return kernel;
}

kernels::Machine with_one_thread(kernels::Machine machine) {
  machine.threads = 1;
  return machine;
}

class CpuBackend final : public HostBackend {
 public:
  explicit CpuBackend(const kernels::Machine& machine)
      : device_(machine), one_thread_(with_one_thread(machine)) {
    // In a run by sample, the same core reads an image next and then reuses its memory.
    one_thread_.most_cached_floats *= 4;
  }

  std::vector<Launch> schedule(Graph& graph,
                               const std::function<bool(const Value&)>& is_settled) override {
    unroll_lstms(graph, [&](int64_t samples, int64_t features) {
      return kernels::LstmKernel::suits(samples, features, device_.machine);
    });
    reverse_narrow_convolutions(graph);
    stage_batch_norm(graph);
    bypass_expands(graph);
    remove_dead_nodes(graph);
    choose_layouts(graph, is_settled, MatMulLayouts::kBlockedScores);
    return join_sample_runs(graph, join_formulas(graph, fuse(graph, cpu_fusion_table())),
                            device_.machine.threads, device_.machine.l2_floats);
  }

  Kernel compile(const Graph& graph, const Launch& launch) override {
    if (launch.parts.empty()) return compile_on(device_, graph, launch);
    return compile_sample_run(graph, launch, device_, [&](const Graph& own, const Launch& part) {
      return compile_on(one_thread_, own, part);
    });
  }

  [[nodiscard]] std::unique_ptr<Backend> twin() const override {
    return std::make_unique<CpuBackend>(device_.machine);
  }

  // Multiplications in registers, and reads of more memory than the caches hold.
  Peak measure_peak() override {
    constexpr int64_t kIterations = 1 << 19;
    constexpr int64_t kRows = 1 << 20;
    kernels::ThreadPool& pool = device_.pool;
    const int64_t tasks = int64_t{4} * pool.threads();
    std::vector<double> flops(tasks);
    const double multiplying = best_seconds([&] {
      pool.run(tasks, [&](int64_t task, int) { flops[task] = kernels::burn_flops(kIterations); });
    });
    Buffer memory(kRows * kBlock);
    std::fill_n(memory.data(), memory.size(), 1.0F);
    const int64_t rows = kRows / tasks;
    const double reading = best_seconds([&] {
      pool.run(tasks, [&](int64_t task, int) {
        kernels::sum_of_squares(memory.data() + task * rows * kBlock, rows, kBlock);
      });
    });
    return {.flops_per_second = flops.front() * static_cast<double>(tasks) / multiplying,
            .bytes_per_second = static_cast<double>(bytes_of(tasks * rows * kBlock)) / reading};
  }

 private:
  CpuDevice device_;
  CpuDevice one_thread_;  // whichever thread calls it
};

}  // namespace

std::unique_ptr<Backend> make_cpu_backend(int threads) {
  kernels::Machine machine = kernels::probe_machine();
  if (threads > 0) machine.threads = threads;
  return make_cpu_backend_for(machine);
}

std::unique_ptr<Backend> make_cpu_backend_for(const kernels::Machine& machine) {
  return std::make_unique<CpuBackend>(machine);
}

CpuDescription describe_cpu() {
  const kernels::Machine machine = kernels::probe_machine();
  return {machine.name, kernels::instruction_set(), machine.threads};
}

}  // namespace hone::core
