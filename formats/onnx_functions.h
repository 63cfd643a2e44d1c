// A model's local functions. The reader inlines a call by reading the body again, with the names
// and attributes of that call.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "graph/limits.h"
#include "graph/model.h"

namespace hone::core::onnx {

// The views are messages in the file's bytes.
struct Function {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<std::string_view> default_attributes;
  std::vector<std::string_view> nodes;
  int64_t inlined_size;  // roughly, in bytes
};

class Functions {
 public:
  explicit Functions(size_t file_size);

  void add(std::string_view function_message);
  // The function that `op` calls, or null.
  const Function* call(const Operator& op, const std::string& overload);
  // Each call, and each name and attribute that it makes, is paid for. That fails once they add up
  // to far more than the file, as those of functions that each call the next twice would.
  std::string pay_for(std::string name);
  void pay_for(const Attribute& attribute);
  [[nodiscard]] const std::vector<std::string_view>& opset_imports() const { return imports_; }

 private:
  // By domain, name and overload.
  std::map<std::tuple<std::string, std::string, std::string>, Function> functions_;
  std::vector<std::string_view> imports_;
  Allowance room_{limits::kGeneratedBytes};
};

class FunctionCall {
 public:
  // `op` and `functions` outlive the call.
  FunctionCall(const Function& function, const Operator& op, Functions& functions);

  // The model's name for one in the body. A local `t` becomes `output/Function/t`.
  [[nodiscard]] std::string bind(std::string_view name) const;
  [[nodiscard]] std::string prefixed(std::string_view name) const;
  [[nodiscard]] const Attribute* find_attribute(const std::string& name) const;
  // An Identity for each result that is also an argument, or an earlier result.
  [[nodiscard]] const std::vector<Operator>& passed_through() const { return passed_through_; }

 private:
  const Operator& op_;
  Functions& functions_;
  std::string prefix_;
  std::map<std::string, std::string, std::less<>> names_;
  std::vector<Operator> passed_through_;
};

}  // namespace hone::core::onnx
