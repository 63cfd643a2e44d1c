#include "formats/onnx_functions.h"

#include <algorithm>
#include <utility>

#include "formats/onnx_schema.h"
#include "formats/protobuf.h"

namespace hone::core::onnx {
namespace {

constexpr uint64_t kRoomBeyondFile = uint64_t{1} << 26;

}  // namespace

Functions::Functions(size_t file_size) : room_(file_size + kRoomBeyondFile) {}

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
  if (found->second.inlined_size > room_) {
    fail(ErrorKind::kUnsupported, "its functions are too large to inline");
  }
  room_ -= found->second.inlined_size;
  return &found->second;
}

FunctionCall::FunctionCall(const Function& function, const Operator& op) : op_(op) {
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
    if (!is_new) passed_through_.push_back({"Identity", {bound->second}, {op.outputs[i]}});
  }
}

std::string FunctionCall::bind(std::string_view name) const {
  if (name.empty()) return "";
  const auto found = names_.find(name);
  return found != names_.end() ? found->second : prefix_ + std::string(name);
}

const Attribute* FunctionCall::find_attribute(const std::string& name) const {
  const auto found = op_.attributes.find(name);
  return found == op_.attributes.end() ? nullptr : &found->second;
}

}  // namespace hone::core::onnx
