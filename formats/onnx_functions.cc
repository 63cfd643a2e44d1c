#include "formats/onnx_functions.h"

#include <algorithm>
#include <utility>

#include "formats/onnx_schema.h"
#include "formats/protobuf.h"

namespace hone::core::onnx {
namespace {

// The bytes in memory, roughly. What is shared counts each time, as passes visit it each time.
struct Weigher {
  size_t operator()(int64_t /*value*/) const { return sizeof(int64_t); }
  size_t operator()(float /*value*/) const { return sizeof(float); }
  size_t operator()(const std::string& string) const { return sizeof(std::string) + string.size(); }
  size_t operator()(const Tensor& tensor) const {
    return (*this)(tensor.shape()) + tensor.bytes().size();
  }
  size_t operator()(const Dimension& axis) const { return (*this)(axis.name); }
  size_t operator()(const Port& port) const {
    return (*this)(port.name) + (port.dimensions ? (*this)(*port.dimensions) : 0);
  }
  size_t operator()(const Attribute& value) const {
    return sizeof(Attribute) + std::visit(*this, value);
  }
  size_t operator()(const Operator& op) const {
    return sum(op.type, op.inputs, op.outputs, op.attributes, op.name);
  }
  size_t operator()(const std::shared_ptr<const Model>& model) const {
    return sum(model->inputs, model->outputs, model->operators, model->constants);
  }
  template <typename T>
  size_t operator()(const std::vector<T>& items) const {
    size_t bytes = 0;
    for (const T& item : items) bytes += (*this)(item);
    return bytes;
  }
  template <typename T>
  size_t operator()(const std::map<std::string, T>& items) const {
    size_t bytes = 0;
    for (const auto& [name, item] : items) bytes += sum(name, item);
    return bytes;
  }

  template <typename... Parts>
  [[nodiscard]] size_t sum(const Parts&... parts) const {
    return ((*this)(parts) + ...);
  }
};

}  // namespace

// A constant in a function is paid for as a part of the body, and again as an attribute.
Functions::Functions(size_t file_size) { room_.extend(2 * static_cast<int64_t>(file_size)); }

void Functions::add(std::string_view function_message) {
  std::string domain;
  std::string name;
  std::string overload;
  Function body;
  for (Fields field(function_message); field.next();) {
    const uint32_t number = field.number();
    if (number == function::kDomain) domain = read_domain(field.bytes());
    if (number == function::kName) name = field.bytes();
    if (number == function::kOverload) overload = field.bytes();
    if (number == function::kInput) body.inputs.emplace_back(field.bytes());
    if (number == function::kOutput) body.outputs.emplace_back(field.bytes());
    if (number == function::kAttributeProto) body.default_attributes.push_back(field.bytes());
    if (number == function::kNode) body.nodes.push_back(field.bytes());
    if (number == function::kOpsetImport) imports_.push_back(field.bytes());
  }
  body.inlined_size = function_message.size() + body.nodes.size() * sizeof(Operator);
  if (!functions_.try_emplace({domain, name, overload}, std::move(body)).second) {
    fail(ErrorKind::kBadFile, "two functions are named \"", name, '"');
  }
}

const Function* Functions::call(const Operator& op, const std::string& overload) {
  const auto found = functions_.find({op.domain, op.type, overload});
  if (found == functions_.end()) return nullptr;
  room_.spend(found->second.inlined_size);
  return &found->second;
}

std::string Functions::pay_for(std::string name) {
  room_.spend(Weigher()(name));
  return name;
}

void Functions::pay_for(const Attribute& attribute) { room_.spend(Weigher()(attribute)); }

FunctionCall::FunctionCall(const Function& function, const Operator& op, Functions& functions)
    : op_(op), functions_(functions) {
  const auto named = std::find_if(op.outputs.begin(), op.outputs.end(),
                                  [](const std::string& output) { return !output.empty(); });
  if (named == op.outputs.end() || op.inputs.size() > function.inputs.size() ||
      op.outputs.size() > function.outputs.size()) {
    fail(ErrorKind::kBadFile, op.describe(), " does not fit its function, which has ",
         function.inputs.size(), " inputs and ", function.outputs.size(), " outputs");
  }
  prefix_ = *named + '/' + op.type + '/';
  for (size_t i = 0; i < function.inputs.size(); ++i) {
    names_[function.inputs[i]] = i < op.inputs.size() ? op.inputs[i] : "";
  }
  for (size_t i = 0; i < op.outputs.size(); ++i) {
    if (op.outputs[i].empty()) continue;
    const auto [bound, is_new] = names_.try_emplace(function.outputs[i], op.outputs[i]);
    if (!is_new)
      passed_through_.push_back({"Identity", {functions.pay_for(bound->second)}, {op.outputs[i]}});
  }
}

std::string FunctionCall::bind(std::string_view name) const {
  if (name.empty()) return functions_.pay_for(std::string());
  const auto found = names_.find(name);
  return found != names_.end() ? functions_.pay_for(found->second) : prefixed(name);
}

std::string FunctionCall::prefixed(std::string_view name) const {
  return functions_.pay_for(prefix_ + std::string(name));
}

const Attribute* FunctionCall::find_attribute(const std::string& name) const {
  const auto found = op_.attributes.find(name);
  return found == op_.attributes.end() ? nullptr : &found->second;
}

}  // namespace hone::core::onnx
