// Decides which of an inference model's float constants are weights, and takes those and the
// running statistics out of the model, so that one store can own them.
//
// A constant is judged by the operator that reads it (transforms/parameters/constant_uses.h).
// Exporters merge equal tensors, so an Identity of a constant becomes a tensor of its own under the
// Identity's output name, and each further use of a bias or of normalisation state gets a copy,
// `name@consumer`. Filters and matrices that operators share directly stay tied.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "graph/model.h"
#include "transforms/parameters/constant_uses.h"

namespace hone::core {

// What `train` and the presets name trains, and with none of them, all. Globs are as in a shell,
// except that `*` also matches `/` and `.`.
struct ParameterSelection {
  // A float constant's exact name makes it train whatever it is.
  std::vector<std::string> train = {};
  std::vector<std::string> freeze = {};  // wins over the rest
  bool head = false;
  int64_t last_layers = 0;
  bool biases = false;
  bool norms = false;
};

// Whether the pattern is the name, or a glob that matches it.
bool glob_matches(const std::string& pattern, const std::string& name);

// One float constant of the model.
struct Parameter {
  enum class Status {
    kTrained,
    kFrozen,     // a weight that the selection leaves out
    kStatistic,  // a running mean or variance
    kConstant,   // no weight: it stays in the model
  };
  // A new head and adapters train without being named, and with adapters the rest has to be.
  enum class Origin { kModel, kNewHead, kAdapter };
  std::string name;
  Shape shape;
  Status status;
  std::string reason;  // "filter", "clip bound", "bias, frozen by \"stem.*\""
  Purpose::Start start = Purpose::Start::kAsIs;
  Origin origin = Origin::kModel;

  [[nodiscard]] bool matches(const std::string& pattern) const {
    return glob_matches(pattern, name);
  }
  // Whether step graphs read it as a Role::kState value of this name and shape.
  [[nodiscard]] bool is_state() const { return status != Status::kConstant; }
  [[nodiscard]] bool trains() const { return status == Status::kTrained; }
  [[nodiscard]] bool is_weight() const { return trains() || status == Status::kFrozen; }
  // Adds `why` to the reason, if it trained until now.
  void freeze(const std::string& why);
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
