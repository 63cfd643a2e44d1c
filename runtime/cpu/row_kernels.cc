// Primitives that work on whole rows of matrices.

#include <numeric>
#include <utility>
#include <vector>

#include "kernels/simd/layer_norm.h"
#include "kernels/simd/softmax.h"
#include "kernels/tiled/lstm.h"
#include "kernels/tiled/matmul.h"
#include "runtime/cpu/plain_kernels.h"

namespace hone::core {
namespace {

// Slices of rows that take some exponentials for each element.
kernels::Grid slice_rows(int64_t rows, int64_t columns, const Site& site) {
  constexpr double kBlockCost = 40;
  return {
      {.rows = rows, .cell_cost = kBlockCost * static_cast<double>(divide_up(columns, kBlock) + 2)},
      site.device.machine};
}

// Calls `body(memory, lines, first line, its offset)` for parts of the lines along an axis of the
// output, which is the innermost one or else is blocked.
template <typename Body>
Kernel along_lines(const Site& site, int axis, Body body) {
  const Value& y = site.out();
  const int64_t length = y.shape[axis];
  const bool blocked = y.layout.blocked();
  const kernels::Lines all = {element_count(y.shape) / length, length, blocked ? kBlock : length,
                              blocked ? y.layout.strides[axis] : kBlock};
  return {.run = [all, body, grid = slice_rows(all.count, length, site),
                  &pool = site.device.pool](const Memory& memory) {
    pool.run(grid.tasks(), [&](int64_t task, int /*thread*/) {
      const auto [first, count] = grid.task(task).rows;
      kernels::Lines part = all;
      part.count = count;
      body(memory, part, first, first * all.line_stride);
    });
  }};
}

// `Operands` has the node's inputs and then its outputs.
template <typename Operands, size_t... kPlaces>
Kernel over_sequence(const Lstm& lstm, const Site& site,
                     std::index_sequence<kPlaces...> /*places*/) {
  std::vector<ValueId> values = site.launch.node.inputs;
  const Shape& state = site.graph.values[values.back()].shape;
  values.insert(values.end(), site.launch.node.outputs.begin(), site.launch.node.outputs.end());
  const kernels::LstmKernel kernel(
      {site.in(0).shape[0] / state[0], state[0], state[1], lstm.backwards, lstm.groups},
      site.device.machine);
  return {.run =
              [kernel, values, &device = site.device](const Memory& memory) {
                kernel.run(Operands{memory[values[kPlaces]]...},
                           device.scratch(nullptr, memory.workspace), device.pool);
              },
          .workspace_floats = site.device.machine.threads * kernel.own_floats(),
          .flops = kernel.flops()};
}

}  // namespace

Kernel compile_plain(const MatMul& /*product*/, const Site& site) {
  const auto stride = [](const Value& value, size_t axis) {
    return value.shape[axis] == 1 ? 0 : value.layout.strides[axis];
  };
  const Value& a = site.in(0);
  const Value& b = site.in(1);
  const Value& y = site.out();
  const size_t row = y.shape.size() - 2;
  const size_t column = row + 1;
  kernels::MatMulLoops loops = {
      .rows = {y.shape[row], {stride(y, row), stride(a, row), 0}},
      .columns = {y.shape[column], {stride(y, column), 0, stride(b, column)}},
      .depth = {a.shape[column], {0, stride(a, column), stride(b, row)}}};
  for (size_t axis = 0; axis < row; ++axis) {
    loops.batch.push_back({y.shape[axis], {stride(y, axis), stride(a, axis), stride(b, axis)}});
  }
  const kernels::BatchedMatMul product(loops, site.device.machine);
  return {.run =
              [product, node = site.launch.node, &device = site.device](const Memory& memory) {
                product.run(memory[node.outputs[0]], memory[node.inputs[0]], memory[node.inputs[1]],
                            device.scratch(nullptr, memory.workspace), device.pool);
              },
          .workspace_floats = site.device.machine.threads * product.own_floats(),
          .flops = 2 * static_cast<double>(element_count(y.shape)) *
                   static_cast<double>(a.shape[column])};
}

Kernel compile_plain(const Lstm& lstm, const Site& site) {
  return over_sequence<kernels::LstmKernel::Forward>(lstm, site, std::make_index_sequence<8>());
}

Kernel compile_plain(const LstmGrad& grad, const Site& site) {
  return over_sequence<kernels::LstmKernel::Backward>(grad.lstm, site,
                                                      std::make_index_sequence<8>());
}

Kernel compile_plain(const Softmax& softmax, const Site& site) {
  return along_lines(
      site, softmax.axis,
      [softmax, x = site.input(0), y = site.output()](
          const Memory& memory, const kernels::Lines& lines, int64_t /*first*/, int64_t at) {
        kernels::softmax(memory[x] + at, memory[y] + at, lines.count, lines.length,
                         softmax.logarithm);
      });
}

Kernel compile_plain(const SoftmaxGrad& grad, const Site& site) {
  return along_lines(
      site, grad.softmax.axis,
      [grad, in = site.launch.node.inputs, dx = site.output()](
          const Memory& memory, const kernels::Lines& lines, int64_t /*first*/, int64_t at) {
        kernels::softmax_gradient(memory[in[0]] + at, memory[in[1]] + at, memory[dx] + at,
                                  lines.count, lines.length, grad.softmax.logarithm);
      });
}

Kernel compile_plain(const LayerNorm& norm, const Site& site) {
  return along_lines(
      site, norm.axis,
      [norm, x = site.input(0), out = site.launch.node.outputs](
          const Memory& memory, const kernels::Lines& lines, int64_t first, int64_t at) {
        kernels::layer_norm(lines, norm.epsilon, memory[x] + at, memory[out[0]] + at,
                            memory[out[1]] + first);
      });
}

Kernel compile_plain(const LayerNormGrad& grad, const Site& site) {
  return along_lines(
      site, grad.axis,
      [in = site.launch.node.inputs, dx = site.output()](
          const Memory& memory, const kernels::Lines& lines, int64_t first, int64_t at) {
        kernels::layer_norm_gradient(lines, memory[in[0]] + at, memory[in[1]] + at,
                                     memory[in[2]] + first, memory[dx] + at);
      });
}

Kernel compile_plain(const CrossEntropy& /*loss*/, const Site& site) {
  const int64_t classes = site.in(0).shape[1];
  const float share = 1 / static_cast<float>(site.in(0).shape[0]);
  const kernels::Grid grid = slice_rows(site.in(0).shape[0], classes, site);
  return {.run =
              [=, node = site.launch.node, &pool = site.device.pool](const Memory& memory) {
                pool.run(grid.tasks(), [&](int64_t task, int /*thread*/) {
                  const auto [first, rows] = grid.task(task).rows;
                  memory.scratch[task] = static_cast<float>(kernels::cross_entropy(
                      memory[node.inputs[0]] + first * classes, memory[node.inputs[1]] + first,
                      memory[node.outputs[1]] + first * classes, rows, classes, share));
                });
                *memory[node.outputs[0]] =
                    share * std::accumulate(memory.scratch, memory.scratch + grid.tasks(), 0.0F);
              },
          .scratch_floats = round_up(grid.tasks(), kBlock)};
}

}  // namespace hone::core
