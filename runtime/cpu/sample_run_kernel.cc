#include "runtime/cpu/sample_run_kernel.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <memory>
#include <set>
#include <utility>

#include "graph/error.h"
#include "runtime/planner/placement.h"
#include "runtime/program.h"
#include "transforms/fusion/sample_runs.h"

namespace hone::core {
namespace {

// The same order of axes, closed up around fewer samples.
Layout with_fewer_samples(const Value& value, int64_t samples) {
  Layout layout = value.layout;
  const int64_t span = layout.strides[0] * value.shape[0];
  for (int64_t& stride : layout.strides) {
    if (stride >= span) stride = stride / value.shape[0] * samples;
  }
  return layout;
}

// The parts work on a graph of their own, whose values hold one task's samples.
class SampleRun {
 public:
  SampleRun(const Graph& graph, const Launch& launch, CpuDevice& device,
            const std::function<Kernel(const Graph&, const Launch&)>& compile_part)
      : device_(device), tasks_(graph.shape(launch.writes[0])[0] / launch.samples_at_once) {
    std::vector<Launch> parts = launch.parts;
    const Graph own = renumber(graph, launch, parts);
    for (const Launch& part : parts) kernels_.push_back(compile_part(own, part));
    place_inner_values(own, parts);
    addresses_.assign(device.machine.threads, std::vector<float*>(own.values.size()));
  }

  void run(const Memory& memory) {
    const kernels::Scratch scratch = device_.scratch(memory.scratch, memory.workspace);
    std::atomic<bool> was_cut_short = false;
    device_.pool.run(tasks_, [&](int64_t task, int thread) {
      float* const arena = memory.scratch + thread * arena_floats_;
      std::vector<float*>& addresses = addresses_[thread];
      for (const auto& [own, whole, task_stride] : outer_values_)
        addresses[own] = memory[whole] + task * task_stride;
      for (const auto& [own, offset] : inner_values_) addresses[own] = arena + offset;
      for (size_t i = 0; i < kernels_.size(); ++i) {
        if (memory.is_cancelled != nullptr && *memory.is_cancelled)
          return was_cut_short.store(true);
        kernels_[i].run({addresses,
                         arena + scratch_offsets_[i],
                         {scratch.own(thread), scratch.own(thread + 1)}});
      }
    });
    stop_if(&was_cut_short);
  }

  // All but `run`.
  [[nodiscard]] Kernel describe() const {
    Kernel kernel = {.name = text(kernels_.size(), " kernels by sample"),
                     .scratch_floats = device_.machine.threads * arena_floats_};
    for (const Kernel& part : kernels_) {
      kernel.workspace_floats =
          std::max(kernel.workspace_floats, device_.machine.threads * part.workspace_floats);
      kernel.flops += static_cast<double>(tasks_) * part.flops;
    }
    return kernel;
  }

 private:
  struct OuterValue {
    ValueId own;
    ValueId whole;
    int64_t task_stride;
  };
  struct InnerValue {
    ValueId own;
    int64_t offset;
  };

  Graph renumber(const Graph& graph, const Launch& launch, std::vector<Launch>& parts) {
    const int64_t samples = launch.samples_at_once;
    std::set<ValueId> outer(launch.reads.begin(), launch.reads.end());
    outer.insert(launch.writes.begin(), launch.writes.end());
    Graph own;
    std::map<ValueId, ValueId> numbers;
    for (Launch& part : parts) {
      const ValueIds filters = filters_of(part);
      for_each_value(part, [&](ValueId& id) {
        const auto [number, is_new] = numbers.try_emplace(id, std::ssize(own.values));
        const ValueId whole = std::exchange(id, number->second);
        if (!is_new) return;
        Value& value = own.values.emplace_back(graph.values[whole]);
        const bool is_cut =
            value.shape[0] == tasks_ * samples && std::ranges::count(filters, whole) == 0;
        if (outer.contains(whole)) {
          outer_values_.push_back({id, whole, is_cut ? value.layout.offset(0, samples) : 0});
        } else if (is_cut) {
          value.layout = with_fewer_samples(value, samples);
        }
        if (is_cut) value.shape[0] = samples;
      });
    }
    return own;
  }

  // A part's scratch has the block of its index, and the values' blocks follow.
  void place_inner_values(const Graph& own, const std::vector<Launch>& parts) {
    std::vector<Block> blocks;
    blocks.reserve(2 * parts.size());
    for (int step = 0; step < std::ssize(parts); ++step)
      blocks.push_back({step, step, round_up(kernels_[step].scratch_floats, kBlock)});
    std::map<ValueId, size_t> block_of;
    for (int step = 0; step < std::ssize(parts); ++step) {
      for (const ValueId id : parts[step].reads) {
        if (block_of.contains(id)) blocks[block_of[id]].last = step;
      }
      for (const ValueId id : parts[step].writes) {
        if (std::ranges::count(outer_values_, id, &OuterValue::own) > 0) continue;
        block_of[id] = blocks.size();
        blocks.push_back({step, step, storage_size(own.values[id].shape, own.values[id].layout)});
      }
    }
    Placement placement = place_blocks(blocks);
    for (const auto& [id, block] : block_of)
      inner_values_.push_back({id, placement.offsets[block]});
    arena_floats_ = placement.floats;
    scratch_offsets_ = std::move(placement.offsets);
  }

  CpuDevice& device_;
  int64_t tasks_;
  std::vector<Kernel> kernels_;
  std::vector<OuterValue> outer_values_;
  std::vector<InnerValue> inner_values_;
  std::vector<int64_t> scratch_offsets_;
  int64_t arena_floats_ = 0;                    // of one thread
  std::vector<std::vector<float*>> addresses_;  // by thread
};

}  // namespace

Kernel compile_sample_run(const Graph& graph, const Launch& launch, CpuDevice& device,
                          const std::function<Kernel(const Graph&, const Launch&)>& compile_part) {
  const auto run = std::make_shared<SampleRun>(graph, launch, device, compile_part);
  Kernel kernel = run->describe();
  kernel.run = [run](const Memory& memory) { run->run(memory); };
  return kernel;
}

}  // namespace hone::core
