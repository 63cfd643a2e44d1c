#include "transforms/choose_layouts.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

namespace hone::core {
namespace {

template <typename P, typename... Kinds>
concept OneOf = (std::is_same_v<P, Kinds> || ...);

Layout image_layout(const Shape& shape) {
  return Layout::ordered(shape, std::array{1, 0, 2, 3}, 1);
}

Layout filter_layout(const Shape& shape) {
  return Layout::ordered(shape, std::array{0, 2, 3, 1}, 0);
}

// From the outermost to the innermost, with a blocked axis where its lanes are.
std::vector<int> axis_order(const Layout& layout) {
  std::vector<int> order(layout.strides.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](int a, int b) { return layout.offset(a, 1) > layout.offset(b, 1); });
  return order;
}

Layout unblocked(const Layout& layout, const Shape& shape) {
  return Layout::ordered(shape, axis_order(layout));
}

Layout with_innermost(const Value& model, int innermost) {
  std::vector<int> order = axis_order(model.layout);
  std::stable_partition(order.begin(), order.end(), [&](int axis) { return axis != innermost; });
  return Layout::ordered(model.shape, order);
}

// The order of its axes, with each axis of extent 1 after the axis before it, whatever its stride
// is.
std::vector<int> natural_order(const Value& value) {
  std::vector<int> order = axis_order(value.layout);
  auto place = order.begin();
  for (int axis = 0; axis < std::ssize(order); ++axis) {
    if (axis == value.layout.blocked_axis) continue;
    const auto found = std::ranges::find(order, axis);
    if (value.shape[axis] > 1) {
      place = found + 1;
    } else if (found < place) {
      std::rotate(found, found + 1, place);
    } else {
      std::rotate(place, found, found + 1);
      ++place;
    }
  }
  return order;
}

// The order and blocking of `model`, for another shape of its rank.
Layout like(const Value& model, const Shape& shape) {
  const int blocked = model.layout.blocked_axis;
  if (is_image(model) && shape[1] > 1) return image_layout(shape);
  std::vector<int> order = natural_order(model);
  if (!model.layout.blocked() || shape[blocked] == 1) return Layout::ordered(shape, order);
  std::stable_partition(order.begin(), order.end(), [&](int axis) { return axis == blocked; });
  return Layout::ordered(shape, order, blocked);
}

// The layout that `node`'s first input needs for its output to have `layout` at no cost.
std::optional<Layout> layout_before(const Graph& graph, const Node& node, const Layout& layout) {
  const Shape from = graph.shape(node.inputs[0]);
  const Shape to = graph.shape(node.outputs[0]);
  if (node.as<Reshape>() != nullptr) return reshaped(to, layout, from);
  if (const auto* transpose = node.as<Transpose>()) {
    std::vector<int> inverse(to.size());
    for (int axis = 0; axis < std::ssize(to); ++axis) inverse[transpose->order[axis]] = axis;
    return transposed(layout, inverse);
  }
  // Batch norm is folded by such a product.
  if (node.as<Binary>() != nullptr && from == to) return layout;
  return std::nullopt;
}

// State that serves as a filter is stored as one, and an optimizer's slots as their parameter.
void lay_out_state(Graph& graph, const std::function<bool(const Value&)>& is_settled) {
  std::vector<std::optional<Layout>> wanted(graph.values.size());
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (node->as<Conv>() != nullptr || node->as<ConvDataGrad>() != nullptr ||
        node->as<Lstm>() != nullptr) {
      wanted[node->inputs[1]] = filter_layout(graph.shape(node->inputs[1]));
    } else if (node->outputs.size() == 1 && wanted[node->outputs[0]] && !wanted[node->inputs[0]]) {
      wanted[node->inputs[0]] = layout_before(graph, *node, *wanted[node->outputs[0]]);
    }
  }
  for (const auto& [name, state] : graph.states) {
    Value& value = graph.values[state];
    if (wanted[state] && !is_settled(value)) value.layout = *wanted[state];
  }
  for (const Node& node : graph.nodes) {
    const auto* update = node.as<Update>();
    if (update == nullptr) continue;
    const size_t group = 2 + update->optimizer.slots();
    for (size_t i = 1; i < node.inputs.size(); ++i) {
      Value& value = graph.values[node.inputs[i]];
      const size_t place = (i - 1) % group;
      if (place >= 2 && !is_settled(value))
        value.layout = graph.values[node.inputs[i - place]].layout;
    }
  }
}

// One overload for each kind of primitive. It converts the inputs of `node_`, and lays out its
// outputs.
class LayoutChooser {
 public:
  LayoutChooser(Graph& graph, MatMulLayouts products) : graph_(graph), products_(products) {}

  void run() {
    for (Node& node : std::exchange(graph_.nodes, {})) {
      node_ = std::move(node);
      graph_.origin = node_.origin;
      std::visit([this](const auto& primitive) { choose(primitive); }, node_.primitive);
      graph_.nodes.push_back(std::move(node_));
    }
    graph_.origin = "output";
    for (ValueId& output : graph_.outputs) {
      output = in_layout(output, Layout::row_major(graph_.shape(output)));
    }
  }

 private:
  void choose(const OneOf<Conv, ConvDataGrad> auto& /*conv*/) {
    require(0, image_layout(in(0).shape));
    require(1, filter_layout(in(1).shape));
    out().layout = image_layout(out().shape);
  }

  void choose(const OneOf<Lstm, LstmGrad> auto& /*lstm*/) {
    for (size_t i = 0; i < node_.inputs.size(); ++i)
      require(i, (i == 1 ? filter_layout : image_layout)(in(i).shape));
    for (const ValueId output : node_.outputs) {
      graph_.values[output].layout = image_layout(graph_.shape(output));
    }
  }

  void choose(const ConvFilterGrad& /*grad*/) {
    require_all(image_layout);
    out().layout = filter_layout(out().shape);
  }

  void choose(const OneOf<BatchStatistics, BatchGradientSums, BatchCorrection, MaxPool, MaxPoolGrad,
                          SumPool, SumPoolGrad> auto& /*primitive*/) {
    require_all(image_layout);
    for (const ValueId output : node_.outputs) {
      graph_.values[output].layout = image_layout(graph_.shape(output));
    }
  }

  void choose(const OneOf<Unary, UnaryGrad, Binary> auto& /*primitive*/) {
    const Shape shape = out().shape;
    std::optional<Value> leader;
    for (size_t i = 0; i < node_.inputs.size(); ++i) {
      // What has become an image already, such as a batch norm's input, stays one.
      for (const ValueId copy : copies_of(node_.inputs[i])) {
        if (is_image(graph_.values[copy])) node_.inputs[i] = copy;
      }
      if (in(i).shape == shape &&
          (!leader || (in(i).layout.blocked() && !leader->layout.blocked()))) {
        leader = in(i);
      }
    }
    if (!leader) return;
    out().layout = leader->layout;
    for (size_t i = 0; i < node_.inputs.size(); ++i) {
      require(i, in(i).shape == shape ? leader->layout : like(*leader, in(i).shape));
    }
  }

  void choose(const OneOf<Sum, Expand> auto& /*primitive*/) {
    out().layout = like(in(0), out().shape);
  }

  void choose(const Slice& slice) { choose_for_slice(slice); }
  void choose(const SliceGrad& grad) { choose_for_slice(grad.slice); }

  void choose_for_slice(const Slice& slice) {
    const Layout layout = in(0).layout;
    out().layout = like(in(0), out().shape);
    const int blocked = layout.blocked() ? layout.blocked_axis : out().layout.blocked_axis;
    if (blocked == Layout::kNoAxis || slice.step[blocked] == 1) return;
    unblock(0);
    out().layout = unblocked(layout, out().shape);
  }

  void choose(const Concat& /*concat*/) {
    size_t leader = 0;
    for (size_t i = 1; i < node_.inputs.size(); ++i) {
      if (!in(leader).layout.blocked() && in(i).layout.blocked()) leader = i;
    }
    out().layout = like(in(leader), out().shape);
  }

  void choose(const Transpose& transpose) {
    out().layout = transposed(in(0).layout, transpose.order);
  }

  void choose(const Reshape& reshape) {
    const Value x = in(0);
    for (const Layout& layout :
         {x.layout, unblocked(x.layout, x.shape), Layout::row_major(x.shape)}) {
      if (const std::optional<Layout> view = reshaped(x.shape, layout, reshape.shape)) {
        require(0, layout);
        out().layout = *view;
        return;
      }
    }
  }

  // It packs unblocked operands itself.
  void choose(const MatMul& /*product*/) {
    const bool blocks = products_ == MatMulLayouts::kBlockedScores;
    const int column = static_cast<int>(out().shape.size()) - 1;
    const int row = column - 1;
    const auto is_in_form = [&](const Value& x, int blocked, int other) {
      return blocks && x.layout.blocked_axis == blocked &&
             (x.shape[other] == 1 || x.layout.strides[other] == kBlock);
    };
    if (!is_in_form(in(0), column, row) && !is_in_form(in(0), row, column)) unblock(0);
    if (!is_in_form(in(1), column, row)) unblock(1);
    if (blocks && out().shape[column] > std::max(in(0).shape[column], kBlock)) {
      std::vector<int> order(column + 1, column);
      std::iota(order.begin() + 1, order.end(), 0);
      out().layout = Layout::ordered(out().shape, order, column);
    }
  }

  void choose(const Softmax& softmax) { out().layout = require_lines(softmax.axis); }

  void choose(const CrossEntropy& /*loss*/) {
    const Layout layout = require_lines(1);
    graph_.values[node_.outputs[1]].layout = layout;
    require(1, Layout::row_major(in(1).shape));
  }

  // Gives the first input a layout in which that axis is the blocked one or the innermost.
  Layout require_lines(int axis) {
    Layout layout = in(0).layout.blocked_axis == axis ? in(0).layout : with_innermost(in(0), axis);
    require(0, layout);
    return layout;
  }

  // A gradient is laid out as the forward output is, which is its second input.
  void choose(const OneOf<SoftmaxGrad, LayerNormGrad> auto& /*grad*/) {
    out().layout = in(1).layout;
    require(0, Layout(out().layout));
  }

  // It works across the channels of an image, and makes one of a matrix for the product to come.
  void choose(const LayerNorm& norm) {
    const Value x = in(0);
    const bool is_matrix =
        x.shape.size() == 4 && x.shape[2] * x.shape[3] == 1 && x.shape[1] >= kBlock;
    const bool across_channels =
        norm.axis == 1 && (is_matrix || (is_image(x) && x.layout.blocked()));
    out().layout = across_channels ? image_layout(x.shape) : with_innermost(x, norm.axis);
    Value& factors = graph_.values[node_.outputs[1]];
    factors.layout = unblocked(out().layout, factors.shape);
    require(0, Layout(out().layout));
  }

  // The factors stay row-major.
  void choose(const OneOf<GroupNorm, GroupNormGrad> auto& /*norm*/) {
    out().layout = image_layout(out().shape);
    for (size_t i = 0; i < std::min<size_t>(node_.inputs.size(), 2); ++i)
      require(i, Layout(out().layout));
  }

  void choose(const Dropout& /*dropout*/) { out().layout = in(0).layout; }

  void choose(const Gather& gather) {
    if (in(0).layout.blocked_axis == gather.axis) unblock(0);
    require(1, Layout::row_major(in(1).shape));
    out().layout = like(in(0), out().shape);
  }

  // A result that is the larger side is a table's gradient, and tables are row-major.
  void choose(const ScatterAdd& scatter) {
    require(1, Layout::row_major(in(1).shape));
    const Layout layout = like(in(0), out().shape);
    if (layout.blocked_axis == scatter.axis || scatter.extent > in(0).shape[scatter.axis]) {
      return require(0, Layout::row_major(in(0).shape));
    }
    out().layout = layout;
  }

  void choose(const SumOfSquares& /*sum*/) {}

  void choose(const Update& update) {
    for (size_t i = 1; i < node_.inputs.size(); i += 2 + update.optimizer.slots()) {
      require(i + 1, Layout(in(i).layout));
    }
  }

  void choose(const auto& /*primitive*/) { require_all(Layout::row_major); }

  // These dangle once a copy is added.
  [[nodiscard]] const Value& in(size_t index) const { return graph_.values[node_.inputs[index]]; }
  [[nodiscard]] Value& out() { return graph_.values[node_.outputs[0]]; }

  void require(size_t input, const Layout& layout) {
    node_.inputs[input] = in_layout(node_.inputs[input], layout);
  }

  // For a kernel that takes one stride for each axis. A lone full block, or a lone row of blocks,
  // needs no copy for that, but a view that says so.
  void unblock(size_t input) {
    if (!in(input).layout.blocked()) return;
    const Layout layout = unblocked(in(input).layout, in(input).shape);
    require(input, layout);
    if (!in(input).layout.blocked()) return;
    node_.inputs[input] = graph_.add(Reshape{in(input).shape}, {node_.inputs[input]});
    graph_.values.back().layout = layout;
  }

  void require_all(Layout (*layout_of)(const Shape&)) {
    for (size_t i = 0; i < node_.inputs.size(); ++i) require(i, layout_of(in(i).shape));
  }

  ValueIds& copies_of(ValueId value) {
    copies_.resize(graph_.values.size());
    return copies_[value];
  }

  ValueId in_layout(ValueId value, const Layout& layout) {
    const auto fits = [&](ValueId candidate) {
      return same_places(graph_.values[value].shape, graph_.values[candidate].layout, layout);
    };
    if (fits(value)) return value;
    ValueIds& copies = copies_of(value);
    const auto found = std::find_if(copies.begin(), copies.end(), fits);
    if (found != copies.end()) return *found;
    copies.push_back(graph_.add(Relayout{}, {value}));
    graph_.values.back().layout = layout;
    return copies.back();
  }

  Graph& graph_;
  MatMulLayouts products_;
  std::vector<ValueIds> copies_;  // of each value, in other layouts
  Node node_;
};

}  // namespace

bool is_image(const Value& value) {
  return value.shape.size() == 4 && element_count(value.shape) > 0 &&
         same_places(value.shape, value.layout, image_layout(value.shape));
}

void choose_layouts(Graph& graph, const std::function<bool(const Value&)>& is_settled,
                    MatMulLayouts products) {
  lay_out_state(graph, is_settled);
  LayoutChooser(graph, products).run();
}

}  // namespace hone::core
