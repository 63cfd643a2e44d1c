// The end of a step, which sees hundreds of tensors as flat memory.

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "kernels/simd/planes.h"
#include "kernels/simd/update.h"
#include "kernels/tiled/range.h"
#include "runtime/cpu/plain_kernels.h"
#include "runtime/kernel_arguments.h"

namespace hone::core {
namespace {

// Some rows of 16 floats in one of a node's inputs, of which the first `width` are elements.
struct Stretch {
  size_t input;
  int64_t offset;
  int64_t rows;
  int64_t width;
};

// A tensor's rows, and then those of its last block if that has padding.
std::array<Stretch, 2> stretches_of(const Value& value, size_t input) {
  const int64_t rows = storage_size(value.shape, value.layout) / kBlock;
  const int64_t lanes =
      value.layout.blocked() ? value.shape[value.layout.blocked_axis] : element_count(value.shape);
  const int64_t whole = rows == 0 ? 0 : rows / divide_up(lanes, kBlock) * (lanes / kBlock);
  return {{{input, 0, whole, kBlock}, {input, whole * kBlock, rows - whole, lanes % kBlock}}};
}

// Every `step`th input from `first` on, dealt into tasks. Each task has the same part of every
// large tensor, which is roughly the part that its thread multiplies by.
std::vector<std::vector<Stretch>> deal(const Site& site, size_t first, size_t step) {
  constexpr int64_t kLeastRows = 256;
  constexpr int64_t kTasksPerThread = 2;
  std::vector<Stretch> stretches;
  int64_t total = 0;
  for (size_t input = first; input < site.launch.node.inputs.size(); input += step) {
    for (const Stretch& stretch : stretches_of(site.in(input), input)) {
      if (stretch.rows > 0) stretches.push_back(stretch);
      total += stretch.rows;
    }
  }
  const int64_t count = total < 4 * kLeastRows ? 1 : kTasksPerThread * site.device.machine.threads;
  std::vector<std::vector<Stretch>> tasks(count);
  std::vector<int64_t> loads(count);
  for (const auto& [input, offset, rows, width] : stretches) {
    const int64_t parts = rows >= count * kLeastRows ? count : 1;
    const int64_t lightest = std::min_element(loads.begin(), loads.end()) - loads.begin();
    for (int64_t index = 0; index < parts; ++index) {
      const kernels::Range part = kernels::Range{0, rows}.part(index, parts);
      const int64_t task = parts > 1 ? index : lightest;
      tasks[task].push_back({input, offset + part.first * kBlock, part.count, width});
      loads[task] += part.count;
    }
  }
  return tasks;
}

}  // namespace

Kernel compile_plain(const SumOfSquares& /*sum*/, const Site& site) {
  const std::vector<std::vector<Stretch>> tasks = deal(site, 0, 1);
  return {.run =
              [tasks, node = site.launch.node, &pool = site.device.pool](const Memory& memory) {
                pool.run(std::ssize(tasks), [&](int64_t task, int /*thread*/) {
                  float sum = 0;
                  for (const auto& [input, offset, rows, width] : tasks[task]) {
                    sum +=
                        kernels::sum_of_squares(memory[node.inputs[input]] + offset, rows, width);
                  }
                  memory.scratch[task] = sum;
                });
                *memory[node.outputs[0]] =
                    std::accumulate(memory.scratch, memory.scratch + tasks.size(), 0.0F);
              },
          .scratch_floats = round_up(std::ssize(tasks), kBlock)};
}

Kernel compile_plain(const Update& update, const Site& site) {
  return {.run = [tasks = deal(site, 1, 2 + update.optimizer.slots()), optimizer = update.optimizer,
                  inputs = site.launch.node.inputs,
                  &pool = site.device.pool](const Memory& memory) {
    const kernels::OptimizerStep step = kernel_argument(optimizer, memory[inputs[0]]);
    const kernels::UpdateRule rule(step);
    const int moments = optimizer.moments();
    pool.run(std::ssize(tasks), [&](int64_t task, int /*thread*/) {
      for (const Stretch& stretch : tasks[task]) {
        const auto at = [&](int place) {
          return memory[inputs[stretch.input + place]] + stretch.offset;
        };
        const int64_t count = stretch.rows * kBlock;
        if (optimizer.keeps_gradient) std::copy_n(at(1), count, at(2 + moments));
        if (step.number == 0) continue;
        kernels::update(rule, at(0), at(1),
                        {moments > 0 ? at(2) : nullptr, moments > 1 ? at(3) : nullptr}, count);
      }
    });
  }};
}

Kernel compile_plain(const Blend& blend, const Site& site) {
  const kernels::Loop elements = {element_count(site.in(0).shape), {1, 1}};
  return {.run = [=, state = site.input(0), x = site.input(1)](const Memory& memory) {
    apply({kernels::UnaryFunction::kAffine, blend.keep},
          kernels::Plane{.out = memory[state], .a = memory[state], .inner = elements});
    kernels::accumulate(blend.take, {.out = memory[state], .a = memory[x], .inner = elements});
  }};
}

}  // namespace hone::core
