#include "formats/onnx_reader.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <string_view>

#include "formats/bytes.h"
#include "formats/file.h"
#include "formats/onnx_schema.h"
#include "formats/onnx_tensor.h"
#include "formats/protobuf.h"
#include "formats/reading.h"
#include "formats/sort_operators.h"

namespace hone::core {
namespace onnx {
namespace {

// Subgraphs are read by recursion, and a phone's threads have small stacks.
constexpr int kMaxSubgraphDepth = 32;

struct Scope {
  const std::filesystem::path& model_path;  // empty for a model in memory
  int depth = 0;
};

void read_graph(std::string_view message, Scope scope, Model& result);

std::string read_domain(std::string_view domain) {
  return std::string(domain == "ai.onnx" ? "" : domain);
}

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

Port read_port(std::string_view role, std::string_view message) {
  Port port;
  std::string_view type_message;
  for (Fields field(message); field.next();) {
    if (field.number() == value_info::kName) port.name = field.bytes();
    if (field.number() == value_info::kType) type_message = field.bytes();
  }
  reading(role, port.name, [&] { read_port_type(type_message, port); });
  return port;
}

std::shared_ptr<const Model> read_subgraph(std::string_view message, Scope scope) {
  if (++scope.depth > kMaxSubgraphDepth) {
    fail(ErrorKind::kUnsupported, "subgraphs nest more than ", kMaxSubgraphDepth, " deep");
  }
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
  std::vector<int64_t> integers;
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
      return {name, read_tensor(bytes, scope.model_path).second};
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

Operator read_operator(std::string_view message, Scope scope) {
  Operator op;
  std::vector<std::string_view> attributes;
  for (Fields field(message); field.next();) {
    if (field.number() == node::kInput) op.inputs.emplace_back(field.bytes());
    if (field.number() == node::kOutput) op.outputs.emplace_back(field.bytes());
    if (field.number() == node::kName) op.name = field.bytes();
    if (field.number() == node::kOpType) op.type = field.bytes();
    if (field.number() == node::kDomain) op.domain = read_domain(field.bytes());
    if (field.number() == node::kAttribute) attributes.push_back(field.bytes());
  }
  if (op.type.empty() || op.outputs.empty()) {
    fail(ErrorKind::kBadFile, "operator \"", op.name, "\" lacks its type or its outputs");
  }
  reading(op.type, op.name.empty() ? op.outputs.front() : op.name, [&] {
    for (const std::string_view each : attributes)
      op.attributes.insert(read_attribute(each, scope));
  });
  return op;
}

void add_constant(const std::pair<std::string, Tensor>& constant, Model& result) {
  if (!result.constants.insert(constant).second) {
    fail(ErrorKind::kBadFile, "two initializers are named \"", constant.first, "\"");
  }
}

void read_graph(std::string_view message, Scope scope, Model& result) {
  for (Fields field(message); field.next();) {
    switch (field.number()) {
      case graph::kName:
        result.name = field.bytes();
        break;
      case graph::kNode:
        result.operators.push_back(read_operator(field.bytes(), scope));
        break;
      case graph::kInitializer:
        add_constant(read_tensor(field.bytes(), scope.model_path), result);
        break;
      case graph::kInput:
        result.inputs.push_back(read_port("input", field.bytes()));
        break;
      case graph::kOutput:
        result.outputs.push_back(read_port("output", field.bytes()));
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

void read_opset(std::string_view message, Model& result) {
  std::string domain;
  int64_t version = 0;
  for (Fields field(message); field.next();) {
    if (field.number() == opset::kDomain) domain = read_domain(field.bytes());
    if (field.number() == opset::kVersion) version = field.integer();
  }
  // Of several versions of one domain, ONNX binds operators to the highest.
  result.opsets[domain] = std::max(result.opsets[domain], version);
}

Model read_model(std::span<const std::byte> bytes, const std::filesystem::path& path) {
  if (bytes.empty()) fail(ErrorKind::kBadFile, "the file is empty");
  Model result;
  std::optional<std::string_view> graph_message;
  bool has_functions = false;
  for (Fields field(as_characters(bytes)); field.next();) {
    const uint32_t number = field.number();
    if (number == model::kIrVersion) result.ir_version = field.integer();
    if (number == model::kModelVersion) result.model_version = field.integer();
    if (number == model::kDocString) result.description = field.bytes();
    if (number == model::kGraph) graph_message = field.bytes();
    if (number == model::kOpsetImport) read_opset(field.bytes(), result);
    if (number == model::kMetadataProps) result.metadata.push_back(read_entry(field.bytes()));
    if (number == model::kFunctions) has_functions = true;
  }
  if (!graph_message || result.opsets.empty()) {
    fail(ErrorKind::kBadFile, "the file is cut short or of another format (it has no ",
         graph_message ? "opset" : "graph", ")");
  }
  if (has_functions) {
    fail(ErrorKind::kUnsupported,
         "local functions are not supported. Inline them with onnx.inliner.");
  }
  read_graph(*graph_message, {.model_path = path}, result);
  if (result.outputs.empty()) fail(ErrorKind::kBadFile, "the graph has no outputs");
  verify(result);
  return result;
}

}  // namespace
}  // namespace onnx

Model read_onnx(const std::filesystem::path& path) {
  const std::vector<std::byte> bytes = read_file(path);
  return reading("ONNX model", path.string(), [&] { return onnx::read_model(bytes, path); });
}

Model parse_onnx(std::span<const std::byte> bytes) {
  return reading("ONNX model", kInMemory, [&] { return onnx::read_model(bytes, {}); });
}

}  // namespace hone::core
