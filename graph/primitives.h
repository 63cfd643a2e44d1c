// The primitives of the step graph. Every ONNX operator lowers to these, so each gradient rule and
// each backend is written for this list alone. A comment gives `(inputs) -> outputs`.
//
// Every value is float32. Labels, indices and masks are whole numbers, which are exact up to 2^24.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "graph/shape.h"

namespace hone::core {

// How a filter or pooling window slides over height (index 0) and width (index 1).
struct Window {
  using Pair = std::array<int64_t, 2>;
  Pair size = {1, 1};
  Pair stride = {1, 1};
  Pair dilation = {1, 1};
  Pair pad_before = {0, 0};
  Pair pad_after = {0, 0};

  // 0 where the window is larger than the padded input.
  [[nodiscard]] int64_t output_extent(int axis, int64_t input_extent) const;
  bool operator==(const Window&) const = default;
};

// (x [N, C, H, W], filter [K, C / groups, R, S]) -> y [N, K, P, Q]. A bias is a separate Add. A
// product with a weight matrix is the case H = W = R = S = 1.
struct Conv {
  Window window;
  int64_t groups = 1;
  bool operator==(const Conv&) const = default;
};

// (dy, filter) -> dx, of the height and width given. Also the transposed convolution.
struct ConvDataGrad {
  Conv conv;
  Window::Pair input_extent;
};

// (x, dy) -> dfilter
struct ConvFilterGrad {
  Conv conv;
};

// (a [..., M, K], b [..., K, N]) -> [..., M, N]. Equal ranks; the leading axes broadcast.
struct MatMul {};

// (x [N, C, H, W], scale [1, C, 1, 1], shift [1, C, 1, 1]) -> y, mean, variance. Normalises by the
// batch's statistics. The mean and the biased variance are [1, C, 1, 1], and take no gradient.
struct BatchNorm {
  float epsilon;
};

// (dy, x, scale, mean, variance) -> dx, dscale, dshift
struct BatchNormGrad {
  float epsilon;
};

// The next three are batch norm in stages (transforms/stage_batch_norm.h), for backends that fuse.

// (x, scale, shift) -> a, b, mean, variance, such that BatchNorm's y is a * x + b.
struct BatchStatistics {
  float epsilon;
};

// (dy, x, scale, mean, variance) -> a, b, c, dscale, dshift, such that BatchNormGrad's dx is
// a * dy + b * x + c.
struct BatchGradientSums {
  float epsilon;
};

// (dy, x, a, b, c) -> a * dy + b * x + c
struct BatchCorrection {};

// (x [N, C, H, W]) -> y, winner. The winner is the first largest tap, as row * size[1] + column of
// the window. Padding never wins.
struct MaxPool {
  Window window;
};

// (dy, winner) -> dx
struct MaxPoolGrad {
  Window window;
  Window::Pair input_extent;
};

// (x [N, C, H, W]) -> the sum over each window, with zeros for padding. An average is this times a
// constant.
struct SumPool {
  Window window;
};

// (dy) -> dx
struct SumPoolGrad {
  Window window;
  Window::Pair input_extent;
};

enum class UnaryFunction {
  kAffine,       // alpha * x + beta
  kClip,         // to [alpha, beta], which may be infinite; Relu is [0, infinity]
  kHardSigmoid,  // alpha * x + beta, clipped to [0, 1]
  kHardSwish,
  kSilu,
  kSigmoid,
  kExp,
  kSqrt,
  kLeakyRelu,  // alpha * x where x is not positive
  kElu,        // alpha * (exp(x) - 1) where x is not positive
  kTanh,
  kGelu,  // x times the normal distribution function
  kErf,
  kSoftplus,
  kLog,
  kSin,
  kCos,
  kFloor,
};

// Whether UnaryGrad takes f(x) in place of x, so that x need not be kept: kClip, kSigmoid, kExp,
// kSqrt and kTanh. The slope at a kink of kClip or kHardSigmoid is 0.
bool slope_follows_from_output(UnaryFunction function);

// (x) -> f(x)
struct Unary {
  UnaryFunction function;
  float alpha = 0;
  float beta = 0;
};

// (dy, x or f(x)) -> dy * f'(x)
struct UnaryGrad {
  Unary unary;
};

enum class BinaryFunction {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kMaximum,
  kPower,
  kLess,   // 1 or 0
  kEqual,  // 1 or 0
  kMask,   // a where b is not 0, and elsewhere 0 whatever a is
};

// (a, b) -> f(a, b). Equal ranks; axes of extent 1 broadcast.
struct Binary {
  BinaryFunction function;
};

// (x) -> factor * the sum over `axes` (ascending), which stay, with extent 1.
struct Sum {
  std::vector<int> axes;
  float factor = 1;
};

// (x) -> the softmax along `axis`, or its logarithm.
struct Softmax {
  int axis;
  bool logarithm = false;
};

// (dy, y) -> dx
struct SoftmaxGrad {
  Softmax softmax;
};

// (x) -> y, factor. Along `axis`, y = (x - mean) * factor, with factor = 1 / sqrt(variance +
// epsilon). The factor has extent 1 there, and takes no gradient. Scale and shift are separate.
struct LayerNorm {
  int axis;
  float epsilon;
};

// (dy, y, factor) -> dx
struct LayerNormGrad {
  int axis;
};

// (x [N, C, H, W]) -> y, factor [N, groups, 1, 1]. LayerNorm over each group of a sample's
// channels, which is what spell_out_group_norms (transforms/spell_out_group_norms.h) makes of it.
struct GroupNorm {
  int64_t groups;
  float epsilon;
};

// (dy, y, factor) -> dx
struct GroupNormGrad {
  int64_t groups;
};

// (x, key [2]) -> x / (1 - ratio), with that ratio of its elements 0. The key, two whole numbers,
// and the stream decide which, so no mask is kept: the gradient is the same Dropout of dy.
struct Dropout {
  float ratio;
  uint32_t stream;  // differs from layer to layer
};

// (x, indices) -> y, where y[..., i, ...] = x[..., indices[..., i, ...], ...] along `axis`. Equal
// ranks; the other axes of `indices` may broadcast. A negative index counts from the end, and one
// that is out of range fails the run.
struct Gather {
  int axis;
};

// (dy, indices) -> zeros of `extent` along the axis, with dy added at the places that Gather takes.
struct ScatterAdd {
  int axis;
  int64_t extent;
};

// The next two run the usual LSTM over a whole sequence. A backend needs no kernel for them: it
// can call unroll_lstms (transforms/unroll_lstms.h). All operands are [rows, features, 1, 1]. The
// gates are input, output, forget and candidate.

// (projected inputs [T N, 4 H], filter [4 H, H], hidden [N, H], cell [N, H]) -> hidden states
// [T N, H], and for the gradient: activated gates, cell states, and each step's first hidden state.
struct Lstm {
  bool backwards;
  // A sequence's rows are [groups][T][N / groups]. A core that runs a group then reads the rows
  // that it wrote itself in the product before.
  int64_t groups = 1;
};

// (dy, transposed filter [H, 4 H], gates, cell states, first cell) -> dprojected, dhidden, dcell
struct LstmGrad {
  Lstm lstm;
};

// (x) -> the same elements in row-major order.
struct Reshape {
  Shape shape;
};

// (x) -> y, whose axis i is x's axis order[i].
struct Transpose {
  std::vector<int> order;
};

// (x) -> x, repeated along its axes of extent 1. Equal ranks.
struct Expand {
  Shape shape;
};

// (x) -> y, where y[i] = x[start + i * step] on each axis. A step may be negative.
struct Slice {
  Shape start;
  Shape step;
  Shape shape;
};

// (dy) -> zeros of `input_shape`, with dy at the places that `slice` takes.
struct SliceGrad {
  Slice slice;
  Shape input_shape;
};

// (parts...) -> the parts, end to end along `axis`.
struct Concat {
  int axis;
};

// (x) -> x, in the layout of the output value. Only the layout pass makes these.
struct Relayout {};

// (logits [M, classes], labels [M]) -> loss [], dlogits. The loss is the mean over M, and dlogits
// is its gradient. The caller has checked that the labels are in range.
struct CrossEntropy {
  float smoothing = 0;  // the share of each label that is spread over all classes
};

// (tensors...) -> [], the sum of the squares of all their elements. It is finite only if they are.
struct SumOfSquares {};

// The remaining primitives change state in place and have no outputs. They make up a step's
// commit, which runs last, and only if the rest went well.

struct Optimizer {
  enum class Kind { kSgd, kAdam, kAdamW };
  Kind kind = Kind::kSgd;
  float momentum = 0;  // SGD's
  float beta1 = 0.9F;
  float beta2 = 0.999F;
  float epsilon = 1e-8F;
  float weight_decay = 0;
  bool nesterov = false;  // SGD's
  bool keeps_gradient = false;

  // SGD's velocity if it has momentum, or Adam's two.
  [[nodiscard]] int moments() const { return kind != Kind::kSgd ? 2 : (momentum != 0 ? 1 : 0); }
  // Tensors of state for each parameter: the moments, then the gradient if it is kept.
  [[nodiscard]] int slots() const { return moments() + (keeps_gradient ? 1 : 0); }
};

// (schedule, then for each parameter: parameter, gradient, slots...). PyTorch's formulas. The
// schedule is [3]: the learning rate, this update's number, and a factor on the gradients, by which
// they are clipped. A kept gradient is copied as it comes. Numbers start from 1; with 0, that copy
// is all that happens.
struct Update {
  Optimizer optimizer;
};

// (state, x): state = keep * state + take * x. Equal element counts, along one axis.
struct Blend {
  float keep;
  float take;
};

using Primitive =
    std::variant<Conv, ConvDataGrad, ConvFilterGrad, MatMul, BatchNorm, BatchNormGrad,
                 BatchStatistics, BatchGradientSums, BatchCorrection, MaxPool, MaxPoolGrad, SumPool,
                 SumPoolGrad, Unary, UnaryGrad, Binary, Sum, Softmax, SoftmaxGrad, LayerNorm,
                 LayerNormGrad, GroupNorm, GroupNormGrad, Dropout, Gather, ScatterAdd, Lstm,
                 LstmGrad, Reshape, Transpose, Expand, Slice, SliceGrad, Concat, Relayout,
                 CrossEntropy, SumOfSquares, Update, Blend>;

// "Conv", "Add", "Clip": the primitive's name, or its function's.
std::string_view name_of(const Primitive& primitive);

// The shape rule. Fails, naming the shapes, where the inputs do not fit the primitive.
std::vector<Shape> output_shapes(const Primitive& primitive, std::span<const Shape> inputs);

bool changes_state(const Primitive& primitive);

// For std::visit.
template <typename... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <typename... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace hone::core
