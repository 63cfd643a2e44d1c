// What the lowering of one operator works with: the operator's inputs, attributes and outputs, and
// the builder's primitives. A lowering fails with the bare cause; its caller names the operator.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "graph/model.h"
#include "transforms/lower.h"
#include "transforms/lowering/builder.h"

namespace hone::core {

class Context : public Builder {
 public:
  // Both arguments outlive the context.
  Context(const PromotedModel& promoted, Lowered& lowered, BatchSize batch);

  // Starts on the next operator.
  void enter(const Operator& op);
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
  // The input's elements if they are known at compile time, else null. State never is.
  [[nodiscard]] const Tensor* find_known_input(size_t index) const;
  [[nodiscard]] const Tensor& known_input(size_t index) const;
  // Many arguments were attributes in early opsets and are inputs in later ones. These read either.
  [[nodiscard]] std::optional<std::vector<int64_t>> integers_argument(const std::string& attribute,
                                                                      size_t index) const;
  [[nodiscard]] std::optional<float> float_argument(const std::string& attribute,
                                                    size_t index) const;

  void set_output(Operand result, size_t index = 0);
  void set_output(Tensor known, size_t index = 0);
  // Has the state value `statistic` follow `batch` when a training step commits.
  void follow(const Operand& statistic, const Operand& batch, Blend blend);

  // The model's values, by name.
  void define(const std::string& name, Operand x);
  Operand lookup(const std::string& name);

 private:
  [[nodiscard]] const std::string& input_name(size_t index) const;
  [[nodiscard]] const Tensor* find_known(const std::string& name) const;

  const Model& model_;
  Lowered& lowered_;
  int64_t opset_;
  const Operator* op_ = nullptr;
  std::unordered_map<std::string, Shape> state_shapes_;
  std::unordered_map<std::string, Tensor> known_;
  std::unordered_map<std::string, Operand> operands_;
};

// An ONNX axis, which counts from the end if it is negative. Fails where it is out of range.
int resolve_axis(int64_t axis, int rank);

}  // namespace hone::core
