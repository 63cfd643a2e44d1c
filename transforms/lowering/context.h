// What the lowering of one operator works with: the operator's inputs, attributes and outputs, and
// the builder's primitives. A lowering fails with the bare cause; its caller names the operator.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "graph/model.h"
#include "graph/name_table.h"
#include "transforms/lower.h"
#include "transforms/lowering/builder.h"
#include "transforms/lowering/known_values.h"
#include "transforms/model_index.h"

namespace hone::core {

class Context : public Builder {
 public:
  // The first three arguments outlive the context.
  Context(const PromotedModel& promoted, const CompileTime& compile_time, Lowered& lowered,
          BatchSize batch);

  // Starts on the next operator.
  void enter(const Operator& op);
  // Gives the nodes that follow another origin, and returns the one that they had.
  Origin swap_origin(Origin origin) {
    return std::exchange(lowered_.graph.origin, std::move(origin));
  }
  [[nodiscard]] const Operator& op() const { return *op_; }
  [[nodiscard]] int64_t opset() const { return opset_; }

  template <typename T>
  [[nodiscard]] T attribute(const std::string& name, T fallback) const {
    return op_->find<T>(name).value_or(std::move(fallback));
  }
  [[nodiscard]] bool flag(const std::string& name, bool fallback = false) const {
    return attribute<int64_t>(name, fallback ? 1 : 0) != 0;
  }

  [[nodiscard]] bool has_input(size_t index) const;
  Operand input(size_t index);
  std::vector<Operand> inputs();
  // The elements of an input that decides what the step computes, such as a shape.
  Tensor known_input(size_t index, AtBatch batch = AtBatch::kActual);
  int64_t known_integer(size_t index);
  // The same for any operand, which an error calls `what`.
  Tensor require_known(const Operand& x, std::string_view what, AtBatch batch = AtBatch::kActual);
  // The operand's elements, if they follow from constants and shapes alone.
  std::optional<Tensor> find_known(const Operand& x);
  // The same for an operand of one element.
  std::optional<float> known_scalar(const Operand& x);
  // Many arguments were attributes in early opsets and are inputs in later ones. These read either.
  std::optional<Shape> integers_argument(const std::string& attribute, size_t index,
                                         AtBatch batch = AtBatch::kActual);
  std::optional<float> float_argument(const std::string& attribute, size_t index);
  // The extents of `x` as a vector.
  Operand extents_of(const Operand& x);
  // Dropout's.
  Operand random_key();

  [[nodiscard]] bool output_is_read(size_t index) const;
  // Whether a later operator rounds or compares the first output, so that its last bit counts.
  [[nodiscard]] bool output_is_rounded() const { return rounded_.contains(op_->outputs.front()); }
  void set_output(Operand result, size_t index = 0);
  // Has the state value `statistic` follow `batch` when a training step commits.
  void follow(const Operand& statistic, const Operand& batch, Blend blend);

  // The model's values, by name.
  void define(const std::string& name, Operand x);
  Operand lookup(const std::string& name);

 private:
  Tensor known_single(size_t index);
  [[nodiscard]] const std::string& input_name(size_t index) const;

  const Model& model_;
  Lowered& lowered_;
  int64_t opset_;
  const Operator* op_ = nullptr;
  NameMap<const Shape*> state_shapes_;
  ModelIndex index_;
  NameSet rounded_;
  KnownValues known_;
  NameMap<Operand> operands_;
};

// An ONNX axis, which counts from the end if it is negative. Fails where it is out of range.
int resolve_axis(int64_t axis, int rank);

// The same for a list, in its order. Fails where an axis comes twice.
std::vector<int> resolve_axes(const Shape& axes, int rank);

// first, first + 1, ..., end - 1
std::vector<int> axes_between(int first, int end);

}  // namespace hone::core
