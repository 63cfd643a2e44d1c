#include "runtime/reference/bind_kernel.h"

#include <algorithm>
#include <utility>

#include "graph/error.h"
#include "kernels/reference/batch_norm.h"
#include "kernels/reference/convolution.h"
#include "kernels/reference/elementwise.h"
#include "kernels/reference/indexing.h"
#include "kernels/reference/matrix_product.h"
#include "kernels/reference/pooling.h"
#include "kernels/reference/reductions.h"
#include "kernels/reference/update.h"
#include "runtime/kernel_arguments.h"

namespace hone::core {
namespace {

namespace reference = kernels::reference;

// A node's buffers, by their place among its inputs and outputs.
struct Operands {
  const Memory& memory;
  const ValueIds& inputs;
  const ValueIds& outputs;

  [[nodiscard]] float* in(size_t index) const { return memory[inputs[index]]; }
  [[nodiscard]] float* out(size_t index) const { return memory[outputs[index]]; }
};

Shape strides_of(const Shape& shape) { return Layout::row_major(shape).strides; }

Shape broadcast_strides_of(const Shape& shape) {
  Shape strides = strides_of(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) strides[axis] = 0;
  }
  return strides;
}

// A walk over two operands, in which neighbouring axes that neither can tell apart are one. Folding
// scales whole filters this way, and would otherwise take them three elements, or one, at a time.
struct JointWalk {
  Shape shape;
  Shape a;
  Shape b;

  JointWalk(const Shape& extents, const Shape& a_strides, const Shape& b_strides) {
    for (size_t axis = 0; axis < extents.size(); ++axis) {
      const int64_t extent = extents[axis];
      if (extent == 1) continue;
      if (shape.empty() || a.back() != a_strides[axis] * extent ||
          b.back() != b_strides[axis] * extent) {
        shape.push_back(1);
        a.push_back(0);
        b.push_back(0);
      }
      shape.back() *= extent;
      a.back() = a_strides[axis];
      b.back() = b_strides[axis];
    }
  }
};

reference::AroundAxis around(const Shape& shape, int axis) {
  const std::span extents(shape);
  return {element_count(extents.first(axis)), shape[axis],
          element_count(extents.subspan(axis + 1))};
}

// Where a slice's elements lie in the row-major tensor that it is cut from.
struct SlicePlaces {
  int64_t first = 0;
  Shape strides;

  SlicePlaces(const Slice& slice, const Shape& whole) : strides(strides_of(whole)) {
    if (element_count(slice.shape) == 0) return;
    for (size_t axis = 0; axis < whole.size(); ++axis) {
      first += slice.start[axis] * strides[axis];
      strides[axis] *= slice.shape[axis] > 1 ? slice.step[axis] : 0;  // a lone step may be huge
    }
  }
};

class Binder {
 public:
  Binder(const Graph& graph, const Node& node) : graph_(graph), node_(node) {}

  Kernel operator()(const Conv& /*conv*/) const { return convolution(reference::convolution); }

  Kernel operator()(const ConvDataGrad& /*grad*/) const {
    return convolution(reference::convolution_data_grad);
  }

  Kernel operator()(const ConvFilterGrad& /*grad*/) const {
    return convolution(reference::convolution_filter_grad);
  }

  Kernel operator()(const MatMul& /*product*/) const {
    const size_t leading = out().size() - 2;
    const reference::ProductShape shape = {out()[leading], out().back(), in(0).back()};
    Kernel kernel = bind([shape, batch = Shape(out().begin(), out().end() - 2),
                          a = broadcast_strides_of(in(0)), b = broadcast_strides_of(in(1)),
                          c = strides_of(out())](const Operands& o) {
      reference::for_each_index<3>(batch, {a, b, c}, [&](const auto& at) {
        reference::matrix_product(shape, {o.in(0) + at[0]}, {o.in(1) + at[1]}, o.out(0) + at[2]);
      });
    });
    kernel.flops = 2 * static_cast<double>(element_count(out())) * static_cast<double>(shape.depth);
    return kernel;
  }

  Kernel operator()(const BatchNorm& norm) const {
    return bind([norm, shape = around(in(0), 1)](const Operands& o) {
      reference::batch_norm(shape, norm.epsilon, o.in(0), o.in(1), o.in(2), o.out(0), o.out(1),
                            o.out(2));
    });
  }

  Kernel operator()(const BatchNormGrad& grad) const {
    return bind([grad, shape = around(in(0), 1)](const Operands& o) {
      reference::batch_norm_grad(shape, grad.epsilon, o.in(0), o.in(1), o.in(2), o.in(3), o.in(4),
                                 o.out(0), o.out(1), o.out(2));
    });
  }

  Kernel operator()(const MaxPool& /*pool*/) const {
    return bind([shape = window()](const Operands& o) {
      reference::max_pool(shape, o.in(0), o.out(0), o.out(1));
    });
  }

  Kernel operator()(const MaxPoolGrad& /*grad*/) const {
    return bind([shape = window()](const Operands& o) {
      reference::max_pool_grad(shape, o.in(0), o.in(1), o.out(0));
    });
  }

  Kernel operator()(const SumPool& /*pool*/) const {
    return bind(
        [shape = window()](const Operands& o) { reference::sum_pool(shape, o.in(0), o.out(0)); });
  }

  Kernel operator()(const SumPoolGrad& /*grad*/) const {
    return bind([shape = window()](const Operands& o) {
      reference::sum_pool_grad(shape, o.in(0), o.out(0));
    });
  }

  Kernel operator()(const Unary& unary) const {
    return bind([f = kernel_argument(unary), count = element_count(out())](const Operands& o) {
      reference::unary(f, count, o.in(0), o.out(0));
    });
  }

  Kernel operator()(const UnaryGrad& grad) const {
    return bind([f = kernel_argument(grad.unary), count = element_count(out())](const Operands& o) {
      reference::unary_grad(f, count, o.in(0), o.in(1), o.out(0));
    });
  }

  Kernel operator()(const Binary& binary) const {
    const JointWalk walk(out(), broadcast_strides_of(in(0)), broadcast_strides_of(in(1)));
    return bind([f = kernel_argument(binary.function), walk](const Operands& o) {
      reference::binary(f, walk.shape, {o.in(0), walk.a}, {o.in(1), walk.b}, o.out(0));
    });
  }

  Kernel operator()(const Sum& sum) const {
    Shape summed(out().size(), 1);
    for (const int axis : sum.axes) summed[axis] = in(0)[axis];
    return bind(
        [summed, kept = out(), factor = sum.factor, x = strides_of(in(0))](const Operands& o) {
          reference::sum(kept, summed, factor, {o.in(0), x}, o.out(0));
        });
  }

  Kernel operator()(const Softmax& softmax) const {
    return bind([softmax, shape = around(out(), softmax.axis)](const Operands& o) {
      reference::softmax(shape, softmax.logarithm, o.in(0), o.out(0));
    });
  }

  Kernel operator()(const SoftmaxGrad& grad) const {
    return bind([grad, shape = around(out(), grad.softmax.axis)](const Operands& o) {
      reference::softmax_grad(shape, grad.softmax.logarithm, o.in(0), o.in(1), o.out(0));
    });
  }

  Kernel operator()(const LayerNorm& norm) const {
    return bind([norm, shape = around(out(), norm.axis)](const Operands& o) {
      reference::layer_norm(shape, norm.epsilon, o.in(0), o.out(0), o.out(1));
    });
  }

  Kernel operator()(const LayerNormGrad& grad) const {
    return bind([shape = around(out(), grad.axis)](const Operands& o) {
      reference::layer_norm_grad(shape, o.in(0), o.in(1), o.in(2), o.out(0));
    });
  }

  Kernel operator()(const Dropout& dropout) const {
    return bind([dropout, count = element_count(out())](const Operands& o) {
      reference::dropout(kernel_argument(dropout, o.in(1)), count, o.in(0), o.out(0));
    });
  }

  Kernel operator()(const Gather& gather) const {
    return indexed(gather.axis, in(0), out(), [](const auto& indexing, const Operands& o) {
      reference::gather(indexing, o.in(0), o.out(0));
    });
  }

  Kernel operator()(const ScatterAdd& scatter) const {
    return indexed(scatter.axis, out(), in(0),
                   [count = element_count(out())](const auto& indexing, const Operands& o) {
                     std::fill_n(o.out(0), count, 0.0F);
                     reference::scatter_add(indexing, o.in(0), o.out(0));
                   });
  }

  Kernel operator()(const Expand& /*expand*/) const {
    return bind(
        [shape = out(), x = broadcast_strides_of(in(0)), y = strides_of(out())](const Operands& o) {
          reference::copy(shape, {o.in(0), x}, {o.out(0), y});
        });
  }

  Kernel operator()(const Slice& slice) const {
    return bind(
        [shape = out(), x = SlicePlaces(slice, in(0)), y = strides_of(out())](const Operands& o) {
          reference::copy(shape, {o.in(0) + x.first, x.strides}, {o.out(0), y});
        });
  }

  Kernel operator()(const SliceGrad& grad) const {
    return bind([shape = in(0), dy = strides_of(in(0)), dx = SlicePlaces(grad.slice, out()),
                 count = element_count(out())](const Operands& o) {
      std::fill_n(o.out(0), count, 0.0F);
      reference::copy(shape, {o.in(0), dy}, {o.out(0) + dx.first, dx.strides});
    });
  }

  Kernel operator()(const Concat& concat) const {
    return bind(
        [counts = input_counts(), rows = around(out(), concat.axis).outer](const Operands& o) {
          float* next = o.out(0);
          for (int64_t row = 0; row < rows; ++row) {
            for (size_t part = 0; part < counts.size(); ++part) {
              const int64_t length = counts[part] / rows;
              next = std::copy_n(o.in(part) + row * length, length, next);
            }
          }
        });
  }

  Kernel operator()(const Relayout& /*relayout*/) const {
    return bind([shape = out(), from = graph_.values[node_.inputs[0]].layout,
                 to = graph_.values[node_.outputs[0]].layout](const Operands& o) {
      rearrange(shape, o.in(0), from, o.out(0), to);
    });
  }

  Kernel operator()(const CrossEntropy& loss) const {
    return bind([loss, logits = in(0)](const Operands& o) {
      *o.out(0) = reference::cross_entropy(logits[0], logits[1], loss.smoothing, o.in(0), o.in(1),
                                           o.out(1));
    });
  }

  Kernel operator()(const SumOfSquares& /*sum*/) const {
    return bind([counts = input_counts()](const Operands& o) {
      double total = 0;
      for (size_t i = 0; i < counts.size(); ++i) {
        total += reference::sum_of_squares(counts[i], o.in(i));
      }
      *o.out(0) = static_cast<float>(total);
    });
  }

  Kernel operator()(const Update& update) const {
    return bind([optimizer = update.optimizer, counts = input_counts()](const Operands& o) {
      const kernels::OptimizerStep step = kernel_argument(optimizer, o.in(0));
      const int moments = optimizer.moments();
      for (size_t i = 1; i < counts.size(); i += 2 + optimizer.slots()) {
        if (optimizer.keeps_gradient) std::copy_n(o.in(i + 1), counts[i], o.in(i + 2 + moments));
        if (step.number == 0) continue;
        reference::update(step, counts[i], o.in(i + 1), o.in(i),
                          moments > 0 ? o.in(i + 2) : nullptr, moments > 1 ? o.in(i + 3) : nullptr);
      }
    });
  }

  Kernel operator()(const Blend& blend) const {
    return bind([blend, count = element_count(in(0))](const Operands& o) {
      reference::blend(blend.keep, blend.take, count, o.in(1), o.in(0));
    });
  }

  template <typename Other>
  Kernel operator()(const Other& /*primitive*/) const {
    fail(ErrorKind::kInternal, node_.origin, ": the reference backend has no kernel for ",
         name_of(node_.primitive));
  }

 private:
  [[nodiscard]] const Shape& in(size_t index) const {
    return graph_.values[node_.inputs[index]].shape;
  }
  [[nodiscard]] const Shape& out() const { return graph_.values[node_.outputs[0]].shape; }

  [[nodiscard]] kernels::ConvShape window() const { return window_shape(graph_, node_).value(); }

  [[nodiscard]] std::vector<int64_t> input_counts() const {
    std::vector<int64_t> counts(node_.inputs.size());
    for (size_t i = 0; i < counts.size(); ++i) counts[i] = element_count(in(i));
    return counts;
  }

  [[nodiscard]] Kernel bind(std::function<void(const Operands&)> body) const {
    return {.name = text("reference ", name_of(node_.primitive)),
            .run = [body = std::move(body), inputs = node_.inputs,
                    outputs = node_.outputs](const Memory& memory) {
              body({memory, inputs, outputs});
            }};
  }

  [[nodiscard]] Kernel indexed(
      int axis, const Shape& table, const Shape& taken,
      std::function<void(const reference::Indexing&, const Operands&)> body) const {
    return bind([body = std::move(body), axis, taken, extent = table[axis],
                 table = strides_of(table), indices = broadcast_strides_of(in(1)),
                 count = element_count(in(1)), origin = node_.origin](const Operands& o) {
      check_indices({o.in(1), o.in(1) + count}, extent, origin);
      body({taken, {o.in(1), indices}, table, axis, extent}, o);
    });
  }

  [[nodiscard]] Kernel convolution(decltype(&reference::convolution) direction) const {
    const kernels::ConvShape shape = window();
    Kernel kernel = bind([direction, shape](const Operands& o) {
      direction(shape, o.in(0), o.in(1), o.out(0), o.memory.scratch);
    });
    // Fails where the unrolled windows, which can dwarf the node's values, are too many to count.
    element_count(
        Shape{shape.group_inputs(), shape.taps(), shape.height.output, shape.width.output});
    kernel.scratch_floats = reference::convolution_scratch(shape);
    kernel.flops = shape.flops();
    return kernel;
  }

  const Graph& graph_;
  const Node& node_;
};

}  // namespace

Kernel bind_reference_kernel(const Graph& graph, const Node& node) {
  return std::visit(Binder(graph, node), node.primitive);
}

}  // namespace hone::core
