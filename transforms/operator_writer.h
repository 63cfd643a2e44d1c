// Writes a model's list of operators anew, for a pass that puts some in.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/model.h"
#include "transforms/model_index.h"

namespace hone::core {

class OperatorWriter {
 public:
  using Attributes = std::map<std::string, Attribute>;

  // The model keeps its old operators until finish().
  explicit OperatorWriter(Model& model) : model_(model), index_(model) {}

  // Of the old operators.
  [[nodiscard]] const ModelIndex& index() const { return index_; }

  std::string claim_name(const std::string& wanted) { return index_.claim_name(wanted); }

  // New values are named `stem/role` from now on.
  void name_after(std::string stem) { stem_ = std::move(stem); }

  // These three return a new value's name.
  std::string claim(std::string_view role) { return claim_name(text(stem_, '/', role)); }
  std::string constant(std::string_view role, Tensor tensor) {
    return model_.constants.emplace(claim(role), std::move(tensor)).first->first;
  }
  std::string emit(std::string_view role, const char* type, std::vector<std::string> inputs,
                   Attributes attributes = {}) {
    return append({type, std::move(inputs), {claim(role)}, std::move(attributes)}).outputs[0];
  }

  // The result is valid until the next operator.
  Operator& append(Operator op) { return operators_.emplace_back(std::move(op)); }
  [[nodiscard]] Operator& last() { return operators_.back(); }

  void finish() { model_.operators = std::move(operators_); }

 private:
  Model& model_;
  ModelIndex index_;
  std::string stem_;
  std::vector<Operator> operators_;
};

}  // namespace hone::core
