// The end of a step, which sees hundreds of tensors as flat memory.

#include <algorithm>
#include <numeric>
#include <vector>

#include "kernels/simd/planes.h"
#include "kernels/simd/update.h"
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

// Every `step`th input from `first` on, dealt into tasks of one size.
std::vector<std::vector<Stretch>> deal(const Site& site, size_t first, size_t step) {
  constexpr int64_t kLeastTaskRows = 512;
  constexpr int64_t kTasksPerThread = 4;
  std::vector<Stretch> stretches;
  int64_t total = 0;
  for (size_t input = first; input < site.launch.node.inputs.size(); input += step) {
    const auto& [shape, layout] = std::tie(site.in(input).shape, site.in(input).layout);
    const int64_t rows = storage_size(shape, layout) / kBlock;
    if (rows == 0) continue;
    const int64_t lanes = layout.blocked() ? shape[layout.blocked_axis] : element_count(shape);
    const int64_t whole = rows / divide_up(lanes, kBlock) * (lanes / kBlock);
    stretches.push_back({input, 0, whole, kBlock});
    stretches.push_back({input, whole * kBlock, rows - whole, lanes % kBlock});
    total += rows;
  }

  const int64_t task_rows =
      std::max(kLeastTaskRows, divide_up(total, kTasksPerThread * site.device.machine.threads));
  std::vector<std::vector<Stretch>> tasks;
  int64_t room = 0;
  for (Stretch rest : stretches) {
    while (rest.rows > 0) {
      if (room == 0) {
        tasks.emplace_back();
        room = task_rows;
      }
      const int64_t rows = std::min(rest.rows, room);
      tasks.back().push_back({rest.input, rest.offset, rows, rest.width});
      rest.offset += rows * kBlock;
      rest.rows -= rows;
      room -= rows;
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
