#include "transforms/lowering/builder.h"

#include <algorithm>
#include <utility>

#include "graph/error.h"

namespace hone::core {
namespace {

constexpr size_t kImageRank = 4;

// What a result takes over from its inputs.
Operand combined(const std::vector<Operand>& inputs) {
  Operand result = inputs.front();
  for (const Operand& input : inputs) {
    result.varies |= input.varies;
    if (!result.batch) result.batch = input.batch;
  }
  return result;
}

}  // namespace

Operand Builder::constant(const Tensor& tensor) {
  const bool is_float = tensor.type() == DataType::kFloat32;
  Operand result = operand(graph_.add_constant(
      is_float ? tensor : Tensor::of_floats(tensor.shape(), tensor.to_floats())));
  result.type = tensor.type();
  return result;
}

ValueId Builder::value(const Operand& x) {
  if (graph_.values[x.stored].shape == x.shape) return x.stored;
  return add(Reshape{x.shape}, {x.stored}).front();
}

const Node* Builder::producer(const Operand& x) const {
  const auto found = producers_.find(x.stored);
  return found == producers_.end() ? nullptr : &graph_.nodes[found->second];
}

Operand Builder::reshape(Operand x, Shape shape) {
  if (shape == x.shape) return x;
  if (element_count(shape) != x.size()) {
    fail(ErrorKind::kInvalidArgument, to_string(x.shape), " cannot be reshaped to ",
         to_string(shape));
  }
  if (x.batch) {
    const std::vector<BatchAxis> places = reshaped_batch(x.shape, *x.batch, batch_.actual, shape);
    if (places.empty()) fail_mixing_samples();
    const auto same_extent = std::find_if(places.begin(), places.end(), [&](BatchAxis place) {
      return shape[place.axis] == x.shape[x.batch->axis];
    });
    x.batch = same_extent != places.end() ? *same_extent : places.front();
  }
  x.shape = std::move(shape);
  return x;
}

Operand Builder::with_rank(Operand x, int rank) {
  const int added = std::max(rank - x.rank(), 0);
  x.shape.insert(x.shape.begin(), added, 1);
  if (x.batch) x.batch->axis += added;
  return x;
}

Operand Builder::transpose(const Operand& x, std::vector<int> order) {
  Operand result = x;
  for (int axis = 0; axis < x.rank(); ++axis) result.shape[axis] = x.shape[order[axis]];
  if (x.batch) result.batch->axis = transposed_axis(order, x.batch->axis);

  Operand source = x;
  const Node* node = producer(x);
  if (node != nullptr && node->as<Transpose>() != nullptr && graph_.shape(x.stored) == x.shape) {
    for (int& axis : order) axis = node->as<Transpose>()->order[axis];
    source = operand(node->inputs[0]);
  }
  result.stored = std::is_sorted(order.begin(), order.end())
                      ? source.stored
                      : add(Transpose{std::move(order)}, {value(source)}).front();
  return result;
}

Operand Builder::unary(const Unary& function, Operand x) {
  x.stored = add(function, {x.stored}).front();
  return x;
}

Operand Builder::affine(Operand x, float factor, float offset) {
  if (factor == 1 && offset == 0) return x;
  return unary({UnaryFunction::kAffine, factor, offset}, std::move(x));
}

Operand Builder::binary(BinaryFunction function, Operand a, Operand b) {
  const Shape shape = broadcast(a.shape, b.shape);
  a = with_rank(std::move(a), static_cast<int>(shape.size()));
  b = with_rank(std::move(b), a.rank());
  require_matching_batch(a, b);

  Operand result = combined({a, b});
  const bool b_leads = a.shape != shape || (b.shape == shape && b.varies && !a.varies);
  const Operand& whole = b_leads ? b : a;
  const std::optional<Shape> beneath_a = shape_beneath(whole, a);
  const std::optional<Shape> beneath_b = shape_beneath(whole, b);
  if (whole.shape == shape && beneath_a && beneath_b) {
    a.shape = *beneath_a;
    b.shape = *beneath_b;
  }
  result.stored = add(Binary{function}, {value(a), value(b)}).front();
  result.shape = shape;
  return result;
}

Operand Builder::sum(const Operand& x, const std::vector<int>& axes, float factor) {
  forbid_batch_on(x, axes);
  if (std::all_of(axes.begin(), axes.end(), [&](int axis) { return x.shape[axis] == 1; })) {
    return affine(x, factor);
  }
  return apply(Sum{axes, factor}, {x});
}

Operand Builder::apply(const Primitive& primitive, const std::vector<Operand>& inputs) {
  return apply_all(primitive, inputs).front();
}

std::vector<Operand> Builder::apply_all(const Primitive& primitive,
                                        const std::vector<Operand>& inputs) {
  std::vector<ValueId> values;
  values.reserve(inputs.size());
  for (const Operand& input : inputs) values.push_back(value(input));
  std::vector<Operand> results;
  for (const ValueId output : add(primitive, std::move(values))) {
    Operand& result = results.emplace_back(combined(inputs));
    result.stored = output;
    result.shape = graph_.shape(output);
    if (results.size() > 1) result.batch.reset();
  }
  return results;
}

void Builder::forbid_batch_on(const Operand& x, const std::vector<int>& axes) const {
  if (x.batch && std::count(axes.begin(), axes.end(), x.batch->axis) > 0) fail_mixing_samples();
}

void Builder::require_matching_batch(const Operand& a, const Operand& b) const {
  if (!a.batch && !b.batch) return;
  const int axis = (a.batch ? a : b).batch->axis;
  const bool matching = a.batch && b.batch ? a.batch == b.batch && a.shape[axis] == b.shape[axis]
                                           : (a.batch ? b : a).shape[axis] == 1;
  if (!matching) fail_mixing_samples();
}

void Builder::fail_mixing_samples() const {
  fail(ErrorKind::kUnsupported, "the samples of a batch of ", batch_.actual,
       " cannot be kept apart here. Use batch ", batch_.in_file,
       ", or export the model so that it treats each sample on its own");
}

std::vector<ValueId> Builder::add(const Primitive& primitive, std::vector<ValueId> inputs) {
  std::vector<ValueId> outputs = graph_.add_node(primitive, std::move(inputs));
  producers_[outputs.front()] = graph_.nodes.size() - 1;
  return outputs;
}

// The shape under which `x` broadcasts against the image that stores `whole` as it does against
// `whole` itself, if `whole` is stored as an image and there is such a shape.
std::optional<Shape> Builder::shape_beneath(const Operand& whole, const Operand& x) const {
  const Shape image = graph_.shape(whole.stored);
  if (image.size() != kImageRank) return std::nullopt;
  if (x.shape == whole.shape) return image;
  Shape shape(kImageRank, 1);
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.shape[axis] == 1) continue;
    const std::optional<int> beneath = reshaped_axis(whole.shape, axis, image);
    if (!beneath) return std::nullopt;
    shape[*beneath] = x.shape[axis];
  }
  return shape;
}

}  // namespace hone::core
