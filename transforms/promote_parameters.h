// Decides which of an inference model's float constants are weights, and takes those and the
// running statistics out of the model, so that one store can own them.
//
// A constant is judged by the operator that reads it (transforms/constant_uses.h). Exporters merge
// equal tensors, so an Identity of a constant becomes a tensor of its own under the Identity's
// output name, and each further use of a bias or of normalisation state gets a copy,
// `name@consumer`. Filters and matrices that operators share directly stay tied.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "graph/model.h"
#include "transforms/constant_uses.h"

namespace hone::core {

// Globs, as in a shell, except that `*` also matches `/` and `.`.
struct ParameterSelection {
  // Empty for all weights. A float constant's exact name makes it train whatever it is.
  std::vector<std::string> train = {};
  std::vector<std::string> freeze = {};  // wins over `train`
};

// One float constant of the model.
struct Parameter {
  enum class Status {
    kTrained,
    kFrozen,     // a weight that the selection leaves out
    kStatistic,  // a running mean or variance
    kConstant,   // no weight: it stays in the model
  };
  std::string name;
  Shape shape;
  Status status;
  std::string reason;  // "filter", "clip bound", "bias, frozen by \"stem.*\""
  Purpose::Start start = Purpose::Start::kAsIs;

  // Whether the pattern is its name, or a glob that matches it.
  [[nodiscard]] bool matches(const std::string& pattern) const;
  // Whether step graphs read it as a Role::kState value of this name and shape.
  [[nodiscard]] bool is_state() const { return status != Status::kConstant; }
};

struct PromotedModel {
  Model model;                        // reads its state by name, and does not hold it
  std::vector<Parameter> parameters;  // in the order of their first use
};

using Weights = std::map<std::string, Tensor>;  // float32

struct Promotion {
  PromotedModel promoted;
  Weights weights;  // the file's value of each parameter that is_state()
};

// Fails, listing the weights' names, on a pattern that matches none. A model with unsupported
// operators is promoted like any other, so that it can be inspected.
Promotion promote_parameters(Model model, const ParameterSelection& selection = {});

}  // namespace hone::core
