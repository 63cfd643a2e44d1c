// Primitives that work on whole rows of matrices.

#include <numeric>
#include <utility>
#include <vector>

#include "kernels/simd/layer_norm.h"
#include "kernels/simd/softmax.h"
#include "kernels/tiled/group_norm.h"
#include "kernels/tiled/lstm.h"
#include "kernels/tiled/matmul.h"
#include "runtime/cpu/plain_kernels.h"

namespace hone::core {
namespace {

// The lines along an axis of a value, which is the innermost one or else is blocked, in slices that
// take some exponentials for each element.
class SlicedLines {
 public:
  SlicedLines(const Value& value, int axis, const kernels::Machine& machine) {
    constexpr double kBlockCost = 30;
    const int64_t length = value.shape[axis];
    const bool blocked = value.layout.blocked();
    all_ = {element_count(value.shape) / length, length, blocked ? kBlock : length,
            blocked ? value.layout.strides[axis] : kBlock};
    const auto blocks = static_cast<double>(divide_up(length, kBlock) + 1);
    grid_ = {{.rows = all_.count, .cell_cost = kBlockCost * blocks}, machine};
  }

  [[nodiscard]] int64_t slices() const { return grid_.tasks(); }

  // Calls `body(slice, its lines, the first of them, that one's offset)`.
  void run(kernels::ThreadPool& pool, const auto& body) const {
    pool.run(slices(), [&](int64_t task, int /*thread*/) {
      const auto [first, count] = grid_.task(task).rows;
      kernels::Lines part = all_;
      part.count = count;
      body(task, part, first, first * all_.line_stride);
    });
  }

 private:
  kernels::Lines all_ = {};
  kernels::Grid grid_;
};

// Calls `body(memory, lines, first line, its offset)` for slices of the output's lines.
template <typename Body>
Kernel along_lines(const Site& site, int axis, Body body) {
  return {.run = [all = SlicedLines(site.out(), axis, site.device.machine), body,
                  &pool = site.device.pool](const Memory& memory) {
    all.run(pool, [&](int64_t /*slice*/, const kernels::Lines& lines, int64_t first, int64_t at) {
      body(memory, lines, first, at);
    });
  }};
}

// Calls `body(kernel, memory, scratch, pool)`.
template <typename Body>
Kernel in_groups(const Site& site, int64_t groups, Body body) {
  const Shape& shape = site.out().shape;
  const kernels::GroupNormKernel kernel({shape[0], shape[1], shape[2] * shape[3], groups});
  return {.run =
              [kernel, body, &device = site.device](const Memory& memory) {
                body(kernel, memory, device.scratch(nullptr, memory.workspace), device.pool);
              },
          .workspace_floats = site.device.machine.threads * kernel.own_floats()};
}

// `Operands` has the node's inputs and then its outputs.
template <typename Operands, size_t... kPlaces>
Kernel over_sequence(const Lstm& lstm, const Site& site,
                     std::index_sequence<kPlaces...> /*places*/) {
  ValueIds values = site.launch.node.inputs;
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
      .depth = {a.shape[column], {0, stride(a, column), stride(b, row)}},
      .b_blocks = b.layout.blocked(),
      .out_blocks = y.layout.blocked()};
  if (a.layout.blocked()) {
    using enum kernels::MatMulLoops::Blocks;
    loops.a_blocks = std::cmp_equal(a.layout.blocked_axis, row) ? kOfRows : kOfDepth;
  }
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
        kernels::softmax(lines, softmax.logarithm, memory[x] + at, memory[y] + at);
      });
}

Kernel compile_plain(const SoftmaxGrad& grad, const Site& site) {
  return along_lines(
      site, grad.softmax.axis,
      [grad, in = site.launch.node.inputs, dx = site.output()](
          const Memory& memory, const kernels::Lines& lines, int64_t /*first*/, int64_t at) {
        kernels::softmax_gradient(lines, grad.softmax.logarithm, memory[in[0]] + at,
                                  memory[in[1]] + at, memory[dx] + at);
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

Kernel compile_plain(const GroupNorm& norm, const Site& site) {
  return in_groups(site, norm.groups,
                   [norm, x = site.input(0), out = site.launch.node.outputs](
                       const auto& kernel, const Memory& memory, const auto& scratch, auto& pool) {
                     kernel.forward(norm.epsilon, memory[x], memory[out[0]], memory[out[1]],
                                    scratch, pool);
                   });
}

Kernel compile_plain(const GroupNormGrad& grad, const Site& site) {
  return in_groups(site, grad.groups,
                   [in = site.launch.node.inputs, dx = site.output()](
                       const auto& kernel, const Memory& memory, const auto& scratch, auto& pool) {
                     kernel.backward(memory[in[0]], memory[in[1]], memory[in[2]], memory[dx],
                                     scratch, pool);
                   });
}

Kernel compile_plain(const CrossEntropy& loss, const Site& site) {
  const float share = 1 / static_cast<float>(site.in(0).shape[0]);
  const SlicedLines all(site.graph.values[site.output(1)], 1, site.device.machine);
  return {.run =
              [=, node = site.launch.node, &pool = site.device.pool](const Memory& memory) {
                all.run(pool, [&](int64_t slice, const auto& lines, int64_t first, int64_t at) {
                  memory.scratch[slice] = static_cast<float>(kernels::cross_entropy(
                      lines, share, loss.smoothing, memory[node.inputs[0]] + at,
                      memory[node.inputs[1]] + first, memory[node.outputs[1]] + at));
                });
                *memory[node.outputs[0]] =
                    share * std::accumulate(memory.scratch, memory.scratch + all.slices(), 0.0F);
              },
          .scratch_floats = round_up(all.slices(), kBlock)};
}

}  // namespace hone::core
