// Who defines and who reads each value of a model, for the passes that rewrite it.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>

#include "graph/model.h"
#include "graph/name_table.h"

namespace hone::core {

// Describes the model as it was at construction, and points into its operators.
class ModelIndex {
 public:
  explicit ModelIndex(const Model& model);

  // Null for an input, a constant or state.
  [[nodiscard]] const Operator* producer(const std::string& value) const;
  // The operators that read it, in a subgraph too. Being an output of the model counts as one.
  [[nodiscard]] int reads(const std::string& value) const;
  // Whether the value depends on the model's inputs.
  [[nodiscard]] bool varies(const std::string& value) const;

  // `wanted`, with a number after it if that name is taken. The result is then taken too.
  std::string claim_name(const std::string& wanted);

 private:
  struct Entry {
    const Operator* producer = nullptr;
    int reads = 0;
    bool varies = false;
    int last_number = 1;
  };

  NameMap<Entry> entries_;
};

// Whether `op` is ONNX's own operator of that type.
bool is_operator(const Operator* op, std::string_view type);
bool is_one_of(const Operator& op, std::initializer_list<std::string_view> types);

// The version of ONNX's own operators. Fails if the model names none.
int64_t onnx_opset(const Model& model);

}  // namespace hone::core
