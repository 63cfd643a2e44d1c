// Appends primitives to a step graph, with NumPy's broadcasting, and traces the batch through them.
//
// A model runs at a batch other than its file's only if each sample gets what it would get alone.
// So every operand knows which axis holds the samples, and a call that would mix them fails. At the
// file's own batch nothing is traced, as the file then says what to compute.
//
// A reshape emits nothing until a primitive needs the new shape, and elementwise primitives work
// beneath it where they can. A bias and an activation thus sit directly on a Conv's output, where
// backends fuse them. They work beneath a Transpose too, so that the pairs which a channels-last
// export puts around its convolutions meet and cancel. No node is emitted for an identity.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "graph/graph.h"
#include "graph/limits.h"
#include "transforms/lowering/axis_tracking.h"

namespace hone::core {

// A value as the model sees it.
struct Operand {
  ValueId stored = kNoValue;  // holds the elements, perhaps under another shape
  Shape shape = {};
  std::optional<BatchAxis> batch = {};
  bool varies = false;  // with the model's inputs
  DataType type = DataType::kFloat32;
  bool known = false;           // it follows from constants and shapes alone
  bool counts_samples = false;  // the model made it from the size of the batch

  [[nodiscard]] int rank() const { return static_cast<int>(shape.size()); }
  [[nodiscard]] int64_t size() const { return element_count(shape); }
};

struct BatchSize {
  int64_t actual = 1;
  int64_t in_file = 1;  // 1 where the file leaves it free
  bool free = false;
  bool rewrites_targets = true;  // of Reshapes, which are taken to be written for the file's batch
};

using Order = std::vector<int>;  // of axes, as Transpose takes it

Order inverse(const Order& order);

class Builder {
 public:
  explicit Builder(Graph& graph, BatchSize batch = {}) : graph_(graph), batch_(batch) {}

  [[nodiscard]] const BatchSize& batch_size() const { return batch_; }

  [[nodiscard]] Operand operand(ValueId value) const { return {value, graph_.shape(value)}; }
  Operand constant(const Tensor& tensor);
  Operand table(Shape shape, std::span<const float> values);
  // Comes before the work on tables whose size a file decides.
  void require_room_for_tables(int64_t values) const { table_room_.require(values); }
  Operand scalar(float value) { return table({}, {&value, 1}); }
  // The graph's value of the operand's shape.
  ValueId value(const Operand& x);
  // The node that computed the value, if this builder added it. Valid until the next one.
  [[nodiscard]] const Node* producer(ValueId value) const;
  [[nodiscard]] const Graph& graph() const { return graph_; }
  // The operand's shape at the file's own batch.
  [[nodiscard]] Shape shape_in_file(const Operand& x) const;
  // The order of a Transpose that one of the operands comes from, if undoing it on all of them
  // would leave no Transpose behind. They have one rank.
  [[nodiscard]] std::optional<Order> shared_order(const std::vector<Operand>& operands) const;

  [[nodiscard]] Operand reshape(Operand x, Shape shape) const;
  // With axes of extent 1 put in front.
  Operand with_rank(Operand x, int rank);
  Operand transpose(const Operand& x, Order order);
  Operand unary(const Unary& function, Operand x);
  Operand affine(Operand x, float factor, float offset = 0);
  Operand binary(BinaryFunction function, Operand a, Operand b);
  // The axes stay, with extent 1.
  Operand sum(const Operand& x, const std::vector<int>& axes, float factor);

  // Any primitive whose first output has the axes of its inputs. The samples must lie on the same
  // axis of all inputs that have any, and the caller has ruled out mixing them.
  Operand apply(const Primitive& primitive, const std::vector<Operand>& inputs);
  std::vector<Operand> apply_all(const Primitive& primitive, const std::vector<Operand>& inputs);

  // Fails if the samples lie along one of `axes`, which the caller is about to combine.
  void forbid_batch_on(const Operand& x, const std::vector<int>& axes) const;
  // Fails unless the two, of one rank, hold their samples alike, or one has none, and broadcasts
  // or was made to the batch's size.
  void require_matching_batch(const Operand& a, const Operand& b) const;
  [[noreturn]] void fail_mixing_samples() const;

 private:
  ValueIds add(const Primitive& primitive, ValueIds inputs);
  ValueId view(const Primitive& primitive, const Shape& argument, ValueId x);
  ValueId mapped(Unary function, ValueId x);
  [[nodiscard]] const Order* order_behind(const Operand& x) const;
  [[nodiscard]] std::optional<Shape> shape_beneath(const Operand& whole, const Operand& x) const;

  Graph& graph_;
  BatchSize batch_;
  Allowance table_room_{limits::kTableValues};
  Allowance tap_room_{limits::kWindowTaps};
  std::vector<int> producers_;  // by value, or -1
  std::map<std::tuple<ValueId, size_t, Shape>, ValueId> views_;
};

}  // namespace hone::core
