#include "formats/onnx_reader.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "formats/bytes.h"
#include "formats/file.h"
#include "formats/near_misses.h"
#include "formats/onnx_functions.h"
#include "formats/onnx_schema.h"
#include "formats/onnx_tensor.h"
#include "formats/protobuf.h"
#include "formats/reading.h"
#include "formats/sort_operators.h"

namespace hone::core {
namespace onnx {
namespace {

struct Scope {
  SideFiles& side_files;
  Functions& functions;
  Allowance& operators;
  const FunctionCall* call = nullptr;  // whose body is being read
  int depth = 0;

  [[nodiscard]] std::string bind(std::string_view name) const {
    return call != nullptr ? call->bind(name) : std::string(name);
  }
  void descend() { limits::kNesting.check(++depth); }
};

void read_graph(std::string_view message, Scope scope, Model& result);

std::vector<Dimension> read_shape(std::string_view message) {
  std::vector<Dimension> dimensions;
  for (Fields dim(message); dim.next();) {
    if (dim.number() != shape::kDim) continue;
    Dimension& axis = dimensions.emplace_back();
    for (Fields field(dim.bytes()); field.next();) {
      // Some exporters write a free axis as a negative extent.
      if (field.number() == dimension::kValue) axis.extent = std::max(field.integer(), kFreeExtent);
      if (field.number() == dimension::kParam) axis.name = field.bytes();
    }
  }
  return dimensions;
}

void read_port_type(std::string_view message, Port& port) {
  for (Fields kind(message); kind.next();) {
    if (kind.number() == type::kDenotation) continue;
    if (kind.number() != type::kTensorType) {
      fail(ErrorKind::kUnsupported, "it is not a plain tensor, but a sequence, a map or the like");
    }
    for (Fields field(kind.bytes()); field.next();) {
      if (field.number() == tensor_type::kShape) port.dimensions = read_shape(field.bytes());
      if (field.number() == tensor_type::kElemType && field.integer() != 0) {
        port.type = read_data_type(field.integer());
      }
    }
  }
}

Port read_port(std::string_view role, std::string_view message, Scope scope) {
  Port port;
  std::string_view type_message;
  for (Fields field(message); field.next();) {
    if (field.number() == value_info::kName) port.name = scope.bind(field.bytes());
    if (field.number() == value_info::kType) type_message = field.bytes();
  }
  reading(role, port.name, [&] { read_port_type(type_message, port); });
  return port;
}

std::shared_ptr<const Model> read_subgraph(std::string_view message, Scope scope) {
  scope.descend();
  auto subgraph = std::make_shared<Model>();
  read_graph(message, scope, *subgraph);
  return subgraph;
}

// A value equal to its type's default may be left out of the message, so the type decides. The
// oldest files state none; there the field that is present does.
std::pair<std::string, Attribute> read_attribute(std::string_view message, Scope scope) {
  using attribute::type_of;
  std::string name;
  std::optional<int64_t> stated_type;
  int64_t present_type = 0;
  float real = 0;
  int64_t integer = 0;
  std::string_view bytes;
  std::vector<float> reals;
  Integers integers;
  std::vector<std::string> strings;
  for (Fields field(message); field.next();) {
    const uint32_t number = field.number();
    if (number == attribute::kName) name = field.bytes();
    if (number == attribute::kType) stated_type = field.integer();
    if (number == attribute::kFloat) real = field.real();
    if (number == attribute::kInt) integer = field.integer();
    if (number >= attribute::kString && number <= attribute::kGraph) bytes = field.bytes();
    if (number == attribute::kFloats) field.append_reals(reals);
    if (number == attribute::kInts) field.append_integers(integers);
    if (number == attribute::kStrings) strings.emplace_back(field.bytes());
    if (number >= attribute::kFloat && number <= attribute::kStrings)
      present_type = type_of(number);
  }
  switch (const int64_t kind = stated_type.value_or(present_type)) {
    case type_of(attribute::kFloat):
      return {name, real};
    case type_of(attribute::kInt):
      return {name, integer};
    case type_of(attribute::kString):
      return {name, std::string(bytes)};
    case type_of(attribute::kTensor):
      return {name, read_tensor(bytes, scope.side_files).second};
    case type_of(attribute::kGraph):
      return {name, read_subgraph(bytes, scope)};
    case type_of(attribute::kFloats):
      return {name, std::move(reals)};
    case type_of(attribute::kInts):
      return {name, std::move(integers)};
    case type_of(attribute::kStrings):
      return {name, std::move(strings)};
    default:
      fail(ErrorKind::kUnsupported, "attribute \"", name, "\" is of ONNX's attribute type ", kind,
           ", which is not supported");
  }
}

// In a function's body, an attribute may stand for one of the call's, and is left out if that is.
void add_attribute(std::string_view message, Scope scope, Operator& op) {
  std::string name;
  std::string reference;
  for (Fields field(message); scope.call != nullptr && field.next();) {
    if (field.number() == attribute::kName) name = field.bytes();
    if (field.number() == attribute::kRefAttrName) reference = field.bytes();
  }
  if (reference.empty()) {
    auto attribute = read_attribute(message, scope);
    if (scope.call != nullptr) scope.functions.pay_for(attribute.second);
    op.attributes.insert(std::move(attribute));
  } else if (const Attribute* given = scope.call->find_attribute(reference)) {
    scope.functions.pay_for(*given);
    op.attributes.emplace(name, *given);
  }
}

void add_operator(std::string_view message, Scope scope, Model& result);

void inline_call(Operator op, const Function& function, Scope scope, Model& result) {
  scope.descend();
  for (const std::string_view each : function.default_attributes) add_attribute(each, scope, op);
  const FunctionCall call(function, op, scope.functions);
  scope.call = &call;
  for (const std::string_view each : function.nodes) add_operator(each, scope, result);
  for (const Operator& copy : call.passed_through()) result.operators.push_back(copy);
}

void add_operator(std::string_view message, Scope scope, Model& result) {
  scope.operators.spend(1);
  Operator op;
  std::string overload;
  std::vector<std::string_view> attributes;
  for (Fields field(message); field.next();) {
    if (field.number() == node::kInput) op.inputs.push_back(scope.bind(field.bytes()));
    if (field.number() == node::kOutput) op.outputs.push_back(scope.bind(field.bytes()));
    if (field.number() == node::kName) op.name = field.bytes();
    if (field.number() == node::kOpType) op.type = field.bytes();
    if (field.number() == node::kDomain) op.domain = read_domain(field.bytes());
    if (field.number() == node::kOverload) overload = field.bytes();
    if (field.number() == node::kAttribute) attributes.push_back(field.bytes());
  }
  if (scope.call != nullptr && !op.name.empty()) op.name = scope.call->prefixed(op.name);
  if (op.type.empty() || op.outputs.empty()) {
    fail(ErrorKind::kBadFile, "operator \"", op.name, "\" lacks its type or its outputs");
  }
  reading(op.type, op.name.empty() ? op.outputs.front() : op.name, [&] {
    for (const std::string_view each : attributes) add_attribute(each, scope, op);
  });
  if (const Function* function = scope.functions.call(op, overload)) {
    inline_call(std::move(op), *function, scope, result);
  } else {
    result.operators.push_back(std::move(op));
  }
}

void add_constant(const std::pair<std::string, Tensor>& constant, Scope scope, Model& result) {
  const auto& [name, value] = constant;
  if (!result.constants.emplace(scope.bind(name), value).second) {
    fail(ErrorKind::kBadFile, "two initializers are named \"", name, "\"");
  }
}

void read_graph(std::string_view message, Scope scope, Model& result) {
  for (Fields field(message); field.next();) {
    switch (field.number()) {
      case graph::kName:
        result.name = field.bytes();
        break;
      case graph::kNode:
        add_operator(field.bytes(), scope, result);
        break;
      case graph::kInitializer:
        add_constant(read_tensor(field.bytes(), scope.side_files), scope, result);
        break;
      case graph::kInput:
        result.inputs.push_back(read_port("input", field.bytes(), scope));
        break;
      case graph::kOutput:
        result.outputs.push_back(read_port("output", field.bytes(), scope));
        break;
      case graph::kSparseInitializer:
        fail(ErrorKind::kUnsupported, "sparse initializers are not supported");
      default:
        break;
    }
  }
  // Until IR version 4, every initializer had to be listed as an input too.
  std::erase_if(result.inputs,
                [&](const Port& port) { return result.constants.contains(port.name); });
  sort_operators(result);
}

// Its initializers are nearly all of a file, so each is read from there by itself.
void read_main_graph(InputFile& file, ByteRange message, Scope scope, Model& result) {
  const auto rest = read_all_but(graph::kInitializer, file, message, [&](ByteRange initializer) {
    add_constant(read_tensor(file, initializer, scope.side_files), scope, result);
  });
  read_graph(as_characters(rest), scope, result);
}

void read_opset(std::string_view message, std::map<std::string, int64_t>& opsets) {
  std::string domain;
  int64_t version = 0;
  for (Fields field(message); field.next();) {
    if (field.number() == opset::kDomain) domain = read_domain(field.bytes());
    if (field.number() == opset::kVersion) version = field.integer();
  }
  // Of several versions of one domain, ONNX binds operators to the highest.
  opsets[domain] = std::max(opsets[domain], version);
}

Model read_model(InputFile& file, const std::filesystem::path& path) {
  refuse_near_miss(file, FileFormat::kOnnx);
  std::optional<ByteRange> graph_message;
  const auto rest = read_all_but(model::kGraph, file, {0, file.size()},
                                 [&](ByteRange at) { graph_message = at; });
  Model result;
  Functions functions(file.size());
  for (Fields field(as_characters(rest)); field.next();) {
    const uint32_t number = field.number();
    if (number == model::kIrVersion) result.ir_version = field.integer();
    if (number == model::kModelVersion) result.model_version = field.integer();
    if (number == model::kDocString) result.description = field.bytes();
    if (number == model::kOpsetImport) read_opset(field.bytes(), result.opsets);
    if (number == model::kMetadataProps) result.metadata.push_back(read_entry(field.bytes()));
    if (number == model::kFunctions) functions.add(field.bytes());
  }
  if (!graph_message || result.opsets.empty()) {
    fail(ErrorKind::kBadFile, "the file is cut short or of another format (it has no ",
         graph_message ? "opset" : "graph", ")");
  }
  // A domain that only functions use may be imported by them alone.
  std::map<std::string, int64_t> of_functions;
  for (const std::string_view each : functions.opset_imports()) read_opset(each, of_functions);
  result.opsets.merge(of_functions);
  SideFiles side_files(path);
  Allowance operators(limits::kOperators);
  read_main_graph(file, *graph_message, {side_files, functions, operators}, result);
  if (result.outputs.empty()) fail(ErrorKind::kBadFile, "the graph has no outputs");
  verify(result);
  return result;
}

}  // namespace
}  // namespace onnx

Model read_onnx(const std::filesystem::path& path) {
  InputFile file(path, limits::kModelBytes);
  return reading("ONNX model", path.string(), [&] { return onnx::read_model(file, path); });
}

Model parse_onnx(std::span<const std::byte> bytes) {
  InputFile file(bytes);
  return reading("ONNX model", kInMemory, [&] { return onnx::read_model(file, {}); });
}

}  // namespace hone::core
