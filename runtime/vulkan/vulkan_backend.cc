#include "runtime/vulkan/vulkan_backend.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/vulkan/device_program.h"
#include "runtime/vulkan/kernels/work.h"
#include "runtime/vulkan/recording.h"
#include "transforms/bypass_expands.h"
#include "transforms/choose_layouts.h"
#include "transforms/remove_dead_nodes.h"
#include "transforms/spell_out_group_norms.h"
#include "transforms/stage_batch_norm.h"
#include "transforms/unroll_lstms.h"

namespace hone::core {
namespace vulkan {
namespace {

class VulkanBackend final : public Backend {
 public:
  explicit VulkanBackend(const VulkanOptions& options)
      : device_(options), pipelines_(device_, options.pipeline_cache) {}

  std::vector<Launch> schedule(Graph& graph,
                               const std::function<bool(const Value&)>& is_settled) override {
    unroll_lstms(graph);
    spell_out_group_norms(graph);
    stage_batch_norm(graph);
    bypass_expands(graph);
    remove_dead_nodes(graph);
    choose_layouts(graph, is_settled);
    return fuse(graph, fusion_table());
  }

  Kernel compile(const Graph& graph, const Launch& launch) override {
    const Work work = plan_work(graph, launch, device_.limits());
    return {.name = work.name, .scratch_floats = work.scratch_floats, .flops = work.flops};
  }

  std::unique_ptr<Program> load(const Schedule& schedule, Itinerary itinerary,
                                Store& store) override {
    return load_on_device(pipelines_, schedule, std::move(itinerary), store);
  }

  std::unique_ptr<Arena> allocate_arena(int64_t floats) override {
    return std::make_unique<DeviceArena>(device_, floats);
  }

  [[nodiscard]] bool propagates_nan() const override { return false; }

  // Multiplications in registers, and reads of more memory than the caches hold.
  Peak measure_peak() override {
    constexpr int64_t kFlopsPerTurn = 64;
    constexpr int64_t kTurns = 8192;
    constexpr int kRuns = 4;
    const int64_t threads = 4 * device_.limits().busy_threads;
    const int64_t floats = std::min(1024 * threads, device_.limits().binding_bytes / bytes_of(1));
    const int64_t reads = std::max<int64_t>(floats / (4 * threads), 1);
    const DeviceBuffer x(device_, 4 * threads * reads, DeviceBuffer::Memory::kDevice);
    const DeviceBuffer y(device_, 4 * threads, DeviceBuffer::Memory::kDevice);
    const auto time = [&](int64_t quads, int64_t turns) {
      const Dispatch dispatch = {
          {Shader::kPeak},
          threads / kGroupThreads,
          Parameters::of(Operand{.range = {&x, 0, x.size()}},
                         Operand{.range = {&y, 0, y.size(), true}}, quads, turns, 0.5F)};
      const Recording recording(pipelines_, {dispatch}, Recording::Timing::kEachDispatch);
      double best = INFINITY;
      for (int run = 0; run < kRuns; ++run) {
        recording.submit_and_wait();
        best = std::min(best, recording.seconds_by_call(1).front());
      }
      return best;
    };
    return {
        .flops_per_second = static_cast<double>(threads * kTurns * kFlopsPerTurn) / time(0, kTurns),
        .bytes_per_second = static_cast<double>(bytes_of(x.size())) / time(reads, 0)};
  }

 private:
  Device device_;
  Pipelines pipelines_;
};

}  // namespace
}  // namespace vulkan

std::unique_ptr<Backend> make_vulkan_backend(const VulkanOptions& options) {
  return std::make_unique<vulkan::VulkanBackend>(options);
}

}  // namespace hone::core
