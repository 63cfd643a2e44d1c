#include "transforms/lowering/builder.h"

#include <algorithm>
#include <cmath>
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
    result.known &= input.known;
    result.counts_samples |= input.counts_samples;
    if (!result.batch) result.batch = input.batch;
  }
  return result;
}

// Whether the axes that are longer than 1 keep their order, so that no element moves.
bool only_renames(const Shape& shape, Order order) {
  std::erase_if(order, [&](int axis) { return shape[axis] == 1; });
  return std::is_sorted(order.begin(), order.end());
}

// A kernel lists a window's taps, those of a filter for up to 8 channels. Its gradient also lists
// the pixels of one stride.
int64_t listed_taps(const Graph& graph, const Node& node) {
  const auto count = [&](const Window& window, int64_t channels, ValueId image) {
    const Shape& shape = graph.values[image].shape;
    return element_count(window.size) * std::min<int64_t>(channels, 8) +
           std::min(window.stride[0], shape[2]) * std::min(window.stride[1], shape[3]);
  };
  const auto channels = [&] { return graph.values[node.inputs[1]].shape[1]; };
  if (const auto* conv = node.as<Conv>()) return count(conv->window, channels(), node.inputs[0]);
  if (const auto* grad = node.as<ConvDataGrad>()) {
    return count(grad->conv.window, channels(), node.outputs[0]);
  }
  if (const auto* pool = node.as<MaxPool>()) return count(pool->window, 1, node.inputs[0]);
  if (const auto* pool = node.as<SumPool>()) return count(pool->window, 1, node.inputs[0]);
  return 0;
}

}  // namespace

Order inverse(const Order& order) {
  Order result(order.size());
  for (int axis = 0; axis < std::ssize(order); ++axis) result[order[axis]] = axis;
  return result;
}

Operand Builder::constant(const Tensor& tensor) {
  const bool is_float = tensor.type() == DataType::kFloat32;
  if (!is_float) table_room_.spend(tensor.size());
  Operand result = operand(graph_.add_constant(
      is_float ? tensor : Tensor::of_floats(tensor.shape(), tensor.to_floats())));
  result.type = tensor.type();
  result.known = true;
  return result;
}

Operand Builder::table(Shape shape, std::span<const float> values) {
  table_room_.spend(std::ssize(values));
  return constant(Tensor::of_floats(std::move(shape), values));
}

ValueId Builder::value(const Operand& x) {
  if (graph_.values[x.stored].shape == x.shape) return x.stored;
  return view(Reshape{x.shape}, x.shape, x.stored);
}

const Node* Builder::producer(ValueId value) const {
  const bool is_listed = value != kNoValue && value < std::ssize(producers_);
  const int node = is_listed ? producers_[value] : -1;
  return node < 0 ? nullptr : &graph_.nodes[node];
}

Shape Builder::shape_in_file(const Operand& x) const {
  Shape shape = x.shape;
  if (x.batch) {
    int64_t& extent = shape[x.batch->axis];
    extent = element_count(Shape{extent / batch_.actual, batch_.in_file});
  }
  return shape;
}

std::optional<Order> Builder::shared_order(const std::vector<Operand>& operands) const {
  const Order* order = nullptr;
  for (const Operand& x : operands) {
    if (order == nullptr) order = order_behind(x);
  }
  if (order == nullptr) return std::nullopt;
  for (const Operand& x : operands) {
    const Order* own = order_behind(x);
    if (own != nullptr ? *own != *order : !only_renames(x.shape, inverse(*order)))
      return std::nullopt;
  }
  return *order;
}

Operand Builder::reshape(Operand x, Shape shape) const {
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

Operand Builder::transpose(const Operand& x, Order order) {
  Operand result = x;
  for (int axis = 0; axis < x.rank(); ++axis) result.shape[axis] = x.shape[order[axis]];
  if (x.batch) result.batch->axis = transposed_axis(order, x.batch->axis);

  Operand source = x;
  if (const Order* earlier = order_behind(x)) {
    for (int& axis : order) axis = (*earlier)[axis];
    source = operand(producer(x.stored)->inputs[0]);
    // A Reshape that was emitted only for the earlier Transpose's sake can wait again.
    const Node* node = producer(source.stored);
    if (node != nullptr && node->as<Reshape>() != nullptr) source.stored = node->inputs[0];
  }
  result.stored = only_renames(source.shape, order)
                      ? source.stored
                      : view(Transpose{order}, {order.begin(), order.end()}, value(source));
  return result;
}

Operand Builder::unary(const Unary& function, Operand x) {
  x.stored = mapped(function, x.stored);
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

  // The result is stored as the operand is that fills it, varies, and is an image.
  const auto merit = [&](const Operand& x) {
    return std::tuple(x.shape == shape, x.varies, graph_.shape(x.stored).size() == kImageRank);
  };
  const Operand& whole = merit(b) > merit(a) ? b : a;
  const std::optional<Order> order = shared_order({a, b});
  if (order && order_behind(whole) != nullptr) {
    const Order back = inverse(*order);
    return transpose(binary(function, transpose(a, back), transpose(b, back)), *order);
  }

  Operand result = combined({a, b});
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
  const std::optional<Order> order = shared_order({x});
  if (!order) return apply(Sum{axes, factor}, {x});
  std::vector<int> beneath = axes;
  for (int& axis : beneath) axis = (*order)[axis];
  std::sort(beneath.begin(), beneath.end());
  return transpose(sum(transpose(x, inverse(*order)), beneath, factor), *order);
}

Operand Builder::apply(const Primitive& primitive, const std::vector<Operand>& inputs) {
  return apply_all(primitive, inputs).front();
}

std::vector<Operand> Builder::apply_all(const Primitive& primitive,
                                        const std::vector<Operand>& inputs) {
  ValueIds values;
  for (const Operand& input : inputs) values.push_back(value(input));
  std::vector<Operand> results;
  for (const ValueId output : add(primitive, std::move(values))) {
    Operand& result = results.emplace_back(combined(inputs));
    result.stored = output;
    result.shape = graph_.shape(output);
    if (results.size() > 1 && result.shape != results.front().shape) result.batch.reset();
  }
  return results;
}

void Builder::forbid_batch_on(const Operand& x, const std::vector<int>& axes) const {
  if (x.batch && std::count(axes.begin(), axes.end(), x.batch->axis) > 0) fail_mixing_samples();
}

void Builder::require_matching_batch(const Operand& a, const Operand& b) const {
  if (!a.batch && !b.batch) return;
  const int axis = (a.batch ? a : b).batch->axis;
  const Operand& other = a.batch ? b : a;
  const bool alike = a.shape[axis] == b.shape[axis];
  const bool matching = other.batch ? a.batch == b.batch && alike
                                    : other.shape[axis] == 1 || (other.counts_samples && alike);
  if (!matching) fail_mixing_samples();
}

void Builder::fail_mixing_samples() const {
  fail(ErrorKind::kUnsupported, "the samples of a batch of ", batch_.actual,
       " cannot be kept apart here. Use batch ", batch_.in_file,
       ", or export the model so that it treats each sample on its own");
}

ValueIds Builder::add(const Primitive& primitive, ValueIds inputs) {
  ValueIds outputs = graph_.add_node(primitive, std::move(inputs));
  const auto is_empty = [&](ValueId value) { return element_count(graph_.shape(value)) == 0; };
  const ValueIds& read = graph_.nodes.back().inputs;
  if (is_empty(outputs.front()) || std::any_of(read.begin(), read.end(), is_empty)) {
    // No kernel sees an empty tensor. What comes of one is empty, or a sum of no terms.
    graph_.nodes.pop_back();
    for (ValueId& output : outputs) {
      const Shape shape = graph_.shape(output);
      require_room_for_tables(element_count(shape));
      output = table(shape, std::vector<float>(element_count(shape))).stored;
    }
    return outputs;
  }
  tap_room_.spend(listed_taps(graph_, graph_.nodes.back()));
  producers_.resize(graph_.values.size(), -1);
  for (const ValueId output : outputs)
    producers_[output] = static_cast<int>(graph_.nodes.size() - 1);
  return outputs;
}

// Equal views are one value, so that layers which share a weight share its gradient's sum.
ValueId Builder::view(const Primitive& primitive, const Shape& argument, ValueId x) {
  const auto key = std::tuple(x, primitive.index(), argument);
  if (const auto found = views_.find(key); found != views_.end()) return found->second;
  return views_[key] = add(primitive, {x}).front();
}

ValueId Builder::mapped(Unary function, ValueId x) {
  const Node* node = producer(x);
  if (node != nullptr && node->as<Transpose>() != nullptr) {
    const Order order = node->as<Transpose>()->order;
    Operand beneath = transpose(operand(x), inverse(order));
    beneath.stored = mapped(function, beneath.stored);
    return transpose(beneath, order).stored;
  }
  const Unary* inner = node != nullptr ? node->as<Unary>() : nullptr;
  if (function.function == UnaryFunction::kAffine && inner != nullptr &&
      inner->function == UnaryFunction::kAffine && inner->beta == 0 &&
      std::isnormal(function.alpha * inner->alpha)) {
    function.alpha *= inner->alpha;
    x = node->inputs[0];
    if (function.alpha == 1 && function.beta == 0) return x;
  }
  return add(function, {x}).front();
}

const Order* Builder::order_behind(const Operand& x) const {
  const Node* node = producer(x.stored);
  const bool transposed = node != nullptr && node->as<Transpose>() != nullptr;
  return transposed && graph_.shape(x.stored) == x.shape ? &node->as<Transpose>()->order : nullptr;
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
