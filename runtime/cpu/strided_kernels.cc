// Elementwise work, sums and copies, on any layouts.

#include <algorithm>
#include <utility>
#include <vector>

#include "kernels/simd/indexing.h"
#include "kernels/tiled/loop_nest.h"
#include "runtime/cpu/plain_kernels.h"
#include "runtime/kernel_arguments.h"

namespace hone::core {
namespace {

using kernels::kA;
using kernels::kOut;
using kernels::Plane;

// One run over loop nests.
struct Traversal {
  std::array<ValueId, kernels::kOperands> operands;
  std::vector<kernels::Axis> axes;

  // Over `shape`. An operand is repeated, or summed into, where its extent is 1.
  Traversal(const Graph& graph, const Shape& shape, ValueId out, ValueId a, ValueId b = kNoValue)
      : operands{out, a, b} {
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      kernels::Axis& loop = axes.emplace_back(kernels::Axis{shape[axis], {}});
      for (size_t i = 0; i < operands.size(); ++i) {
        if (operands[i] == kNoValue || graph.values[operands[i]].shape[axis] == 1) continue;
        const Layout& layout = graph.values[operands[i]].layout;
        loop.operands[i] = {layout.strides[axis], axis == layout.blocked_axis};
      }
    }
  }

  // Where all operands have padding, running over it saves a ragged end.
  Traversal& over_padding() {
    for (kernels::Axis& axis : axes) {
      const auto has_room = [](const auto& place) { return place.blocked || place.stride == 0; };
      if (axis.operands[kOut].blocked &&
          std::all_of(axis.operands.begin(), axis.operands.end(), has_room)) {
        axis.extent = round_up(axis.extent, kBlock);
      }
    }
    return *this;
  }

  Traversal& sliced(kernels::Operand operand, const Slice& slice) {
    for (size_t axis = 0; axis < axes.size(); ++axis) {
      axes[axis].operands[operand].start = slice.start[axis];
      axes[axis].operands[operand].step = slice.step[axis];
    }
    return *this;
  }
};

enum class Destination { kAsItIs, kZeroed };

Kernel traverse(const Site& site, const std::vector<Traversal>& traversals,
                kernels::LoopNests::Body body, Destination destination = Destination::kAsItIs) {
  std::vector<std::pair<std::array<ValueId, kernels::kOperands>, kernels::LoopNests>> runs;
  runs.reserve(traversals.size());
  for (const Traversal& traversal : traversals) {
    runs.emplace_back(traversal.operands,
                      kernels::LoopNests(traversal.axes, site.device.machine.threads));
  }
  const int64_t zeros =
      destination == Destination::kZeroed ? storage_size(site.out().shape, site.out().layout) : 0;
  return {.run = [runs = std::move(runs), body = std::move(body), zeros, y = site.output(),
                  &pool = site.device.pool](const Memory& memory) {
    std::fill_n(memory[y], zeros, 0.0F);
    for (const auto& [operands, nests] : runs) {
      nests.run(memory[y], memory[operands[kA]], memory[operands[kernels::kB]], pool, body);
    }
  }};
}

Kernel map(const Site& site, kernels::LoopNests::Body body) {
  const ValueId second = site.launch.node.inputs.size() > 1 ? site.input(1) : kNoValue;
  return traverse(site,
                  {Traversal(site.graph, site.out().shape, site.output(), site.input(0), second)
                       .over_padding()},
                  std::move(body));
}

// A Gather or ScatterAdd. The loops leave the table's place along the axis to the indices.
Kernel indexed(const Site& site, int axis, kernels::Operand table,
               decltype(&kernels::gather) move) {
  const bool scatters = table == kOut;
  const Value& whole = scatters ? site.out() : site.in(0);
  Traversal traversal(site.graph, (scatters ? site.in(0) : site.out()).shape, site.output(),
                      site.input(0), site.input(1));
  traversal.axes[axis].operands[table] = {};
  const kernels::IndexedAxis along = {whole.shape[axis], whole.layout.strides[axis]};
  Kernel kernel = traverse(
      site, {traversal}, [=](const Plane& plane) { move(along, plane); },
      scatters ? Destination::kZeroed : Destination::kAsItIs);
  kernel.run = [run = std::move(kernel.run), along, indices = site.input(1),
                count = element_count(site.in(1).shape),
                origin = site.launch.node.origin](const Memory& memory) {
    check_indices({memory[indices], memory[indices] + count}, along.extent, origin);
    run(memory);
  };
  return kernel;
}

}  // namespace

Kernel compile_plain(const Unary& unary, const Site& site) {
  return map(site, [f = kernel_argument(unary)](const Plane& plane) { apply(f, plane); });
}

Kernel compile_plain(const UnaryGrad& grad, const Site& site) {
  return map(site,
             [f = kernel_argument(grad.unary)](const Plane& plane) { apply_gradient(f, plane); });
}

Kernel compile_plain(const Binary& binary, const Site& site) {
  return map(site, [f = kernel_argument(binary.function)](const Plane& plane) { apply(f, plane); });
}

Kernel compile_plain(const Sum& sum, const Site& site) {
  const std::vector<Prologue>& factors = site.launch.prologues;
  Traversal traversal(site.graph, site.in(0).shape, site.output(), factors[0].x.image,
                      factors.size() > 1 ? factors[1].x.image : kNoValue);
  return traverse(
      site, {traversal.over_padding()},
      [factor = sum.factor](const Plane& plane) { accumulate(factor, plane); },
      Destination::kZeroed);
}

Kernel compile_plain(const Expand& /*expand*/, const Site& site) {
  return map(site, kernels::copy);
}

Kernel compile_plain(const Relayout& /*relayout*/, const Site& site) {
  return map(site, kernels::copy);
}

Kernel compile_plain(const Slice& slice, const Site& site) {
  Traversal traversal(site.graph, slice.shape, site.output(), site.input(0));
  return traverse(site, {traversal.sliced(kA, slice)}, kernels::copy);
}

Kernel compile_plain(const SliceGrad& grad, const Site& site) {
  Traversal traversal(site.graph, grad.slice.shape, site.output(), site.input(0));
  return traverse(site, {traversal.sliced(kOut, grad.slice)}, kernels::copy, Destination::kZeroed);
}

Kernel compile_plain(const Concat& concat, const Site& site) {
  std::vector<Traversal> parts;
  int64_t start = 0;
  for (const ValueId input : site.launch.node.inputs) {
    const Shape shape = site.graph.shape(input);
    Traversal& part = parts.emplace_back(site.graph, shape, site.output(), input);
    part.axes[concat.axis].operands[kOut].start = std::exchange(start, start + shape[concat.axis]);
  }
  return traverse(site, parts, kernels::copy);
}

Kernel compile_plain(const Gather& gather, const Site& site) {
  return indexed(site, gather.axis, kA, kernels::gather);
}

Kernel compile_plain(const ScatterAdd& scatter, const Site& site) {
  return indexed(site, scatter.axis, kOut, kernels::scatter_add);
}

// The third operand walks x as if it were row-major, which gives each element's index.
Kernel compile_plain(const Dropout& dropout, const Site& site) {
  Traversal traversal(site.graph, site.out().shape, site.output(), site.input(0));
  const Layout row_major = Layout::row_major(site.out().shape);
  for (size_t axis = 0; axis < traversal.axes.size(); ++axis) {
    traversal.axes[axis].operands[kernels::kB].stride = row_major.strides[axis];
  }
  return {.run = [dropout, nests = kernels::LoopNests(traversal.axes, site.device.machine.threads),
                  node = site.launch.node, &pool = site.device.pool](const Memory& memory) {
    const kernels::DropoutMask mask = kernel_argument(dropout, memory[node.inputs[1]]);
    const float* x = memory[node.inputs[0]];
    nests.run(memory[node.outputs[0]], x, x, pool,
              [&mask, x](const Plane& plane) { drop(mask, x, plane); });
  }};
}

}  // namespace hone::core
