// The model graph: a model as its file describes it, in ONNX's vocabulary, with dynamic axes, names
// and metadata. Values are known by name. It is lowered to a step graph (graph.h) to be run.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "graph/error.h"
#include "graph/tensor.h"

namespace hone::core {

struct Model;

using Attribute = std::variant<int64_t, float, std::string, Tensor, Integers, std::vector<float>,
                               std::vector<std::string>, std::shared_ptr<const Model>>;

struct Operator {
  std::string type;
  std::vector<std::string> inputs;  // "" stands for an optional input that is left out
  std::vector<std::string> outputs;
  std::map<std::string, Attribute> attributes = {};
  std::string name = {};
  std::string domain = {};  // "" for ONNX's own

  // `Conv "stem"`, for messages. An unnamed operator goes by its first output.
  [[nodiscard]] std::string describe() const;

  template <typename T>
  [[nodiscard]] std::optional<T> find(const std::string& attribute) const {
    const auto found = attributes.find(attribute);
    if (found == attributes.end()) return std::nullopt;
    if (const T* value = std::get_if<T>(&found->second)) return *value;
    fail(ErrorKind::kBadFile, describe(), ": attribute \"", attribute, "\" has the wrong type");
  }
};

inline constexpr int64_t kFreeExtent = -1;

struct Dimension {
  int64_t extent = kFreeExtent;
  std::string name = {};  // of a free axis, where the file gives one
};

// An input or output of the model.
struct Port {
  std::string name;
  DataType type = DataType::kFloat32;
  std::optional<std::vector<Dimension>> dimensions = {};  // absent where even the rank is unknown
};

struct Model {
  std::vector<Port> inputs;  // never names a constant
  std::vector<Port> outputs;
  std::vector<Operator> operators;  // producers before their readers
  std::map<std::string, Tensor> constants;
  std::map<std::string, int64_t> opsets;  // by domain, "" for ONNX's own

  int64_t ir_version = 0;
  int64_t model_version = 0;
  std::string name;
  std::string description;
  std::vector<std::pair<std::string, std::string>> metadata;
};

// Fails unless every name is defined exactly once, and before it is read.
void verify(const Model& model);

// One operator a line.
std::string to_string(const Model& model);

}  // namespace hone::core
