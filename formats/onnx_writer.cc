#include "formats/onnx_writer.h"

#include <algorithm>
#include <limits>
#include <protozero/pbf_writer.hpp>
#include <string>

#include "formats/file.h"
#include "formats/onnx_schema.h"
#include "formats/protobuf.h"

namespace hone::core {
namespace onnx {
namespace {

using protozero::pbf_writer;

constexpr size_t kMaxFileSize = std::numeric_limits<int32_t>::max();
// The first version whose initializers need not be listed as inputs.
constexpr int64_t kMinIrVersion = 4;

// protozero drops a nested message that stays empty, but an empty shape means a scalar and an empty
// dimension a free axis. So these are encoded apart and added whole.
std::string encode_shape(const std::vector<Dimension>& dimensions) {
  std::string encoded;
  pbf_writer message(encoded);
  for (const Dimension& axis : dimensions) {
    std::string encoded_axis;
    pbf_writer dim(encoded_axis);
    if (axis.extent != kFreeExtent) {
      dim.add_int64(dimension::kValue, axis.extent);
    } else if (!axis.name.empty()) {
      dim.add_string(dimension::kParam, axis.name);
    }
    message.add_message(shape::kDim, encoded_axis);
  }
  return encoded;
}

// A subgraph's ports need no type, and a Port can't tell one that was left out from float32. So a
// type is written there only along with a shape.
void write_port(pbf_writer message, const Port& port, bool in_subgraph) {
  message.add_string(value_info::kName, port.name);
  if (in_subgraph && !port.dimensions) return;
  pbf_writer kind(message, value_info::kType);
  pbf_writer plain(kind, type::kTensorType);
  plain.add_int32(tensor_type::kElemType, static_cast<int32_t>(port.type));
  if (port.dimensions) plain.add_message(tensor_type::kShape, encode_shape(*port.dimensions));
}

FileParts encode_tensor(const std::string& name, const Tensor& value) {
  FileParts message;
  pbf_writer fields(message.text());
  for (const int64_t extent : value.shape()) fields.add_int64(tensor::kDims, extent);
  fields.add_int32(tensor::kDataType, static_cast<int32_t>(value.type()));
  if (!name.empty()) fields.add_string(tensor::kName, name);
  FileParts raw;
  raw.append(lazy(value));
  if (raw.size() > 0) append_field(message, tensor::kRawData, raw);
  return message;
}

FileParts encode_graph(const Model& source, bool is_subgraph);

// Returns the field that holds the value.
uint32_t write_attribute_value(FileParts& message, const Attribute& value) {
  pbf_writer fields(message.text());
  if (const auto* real = std::get_if<float>(&value)) {
    fields.add_float(attribute::kFloat, *real);
    return attribute::kFloat;
  }
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    fields.add_int64(attribute::kInt, *integer);
    return attribute::kInt;
  }
  if (const auto* string = std::get_if<std::string>(&value)) {
    fields.add_bytes(attribute::kString, *string);
    return attribute::kString;
  }
  if (const auto* array = std::get_if<Tensor>(&value)) {
    append_field(message, attribute::kTensor, encode_tensor("", *array));
    return attribute::kTensor;
  }
  if (const auto* reals = std::get_if<std::vector<float>>(&value)) {
    for (const float each : *reals) fields.add_float(attribute::kFloats, each);
    return attribute::kFloats;
  }
  if (const auto* integers = std::get_if<Integers>(&value)) {
    for (const int64_t each : *integers) fields.add_int64(attribute::kInts, each);
    return attribute::kInts;
  }
  if (const auto* strings = std::get_if<std::vector<std::string>>(&value)) {
    for (const std::string& each : *strings) fields.add_bytes(attribute::kStrings, each);
    return attribute::kStrings;
  }
  const Model& subgraph = *std::get<std::shared_ptr<const Model>>(value);
  append_field(message, attribute::kGraph, encode_graph(subgraph, /*is_subgraph=*/true));
  return attribute::kGraph;
}

FileParts encode_attribute(const std::string& name, const Attribute& value) {
  FileParts message;
  pbf_writer fields(message.text());
  fields.add_string(attribute::kName, name);
  fields.add_int64(attribute::kType, attribute::type_of(write_attribute_value(message, value)));
  return message;
}

FileParts encode_operator(const Operator& op) {
  FileParts message;
  pbf_writer fields(message.text());
  for (const std::string& input : op.inputs) fields.add_string(node::kInput, input);
  for (const std::string& output : op.outputs) fields.add_string(node::kOutput, output);
  if (!op.name.empty()) fields.add_string(node::kName, op.name);
  fields.add_string(node::kOpType, op.type);
  for (const auto& [name, value] : op.attributes) {
    append_field(message, node::kAttribute, encode_attribute(name, value));
  }
  if (!op.domain.empty()) fields.add_string(node::kDomain, op.domain);
  return message;
}

FileParts encode_graph(const Model& source, bool is_subgraph) {
  FileParts message;
  pbf_writer fields(message.text());
  for (const Operator& op : source.operators)
    append_field(message, graph::kNode, encode_operator(op));
  fields.add_string(graph::kName, source.name.empty() ? "graph" : source.name);  // required
  for (const auto& [name, value] : source.constants) {
    append_field(message, graph::kInitializer, encode_tensor(name, value));
  }
  for (const Port& port : source.inputs) write_port({fields, graph::kInput}, port, is_subgraph);
  for (const Port& port : source.outputs) write_port({fields, graph::kOutput}, port, is_subgraph);
  return message;
}

FileParts encode_model(const Model& source) {
  FileParts message;
  pbf_writer fields(message.text());
  fields.add_int64(model::kIrVersion, std::max(source.ir_version, kMinIrVersion));
  fields.add_string(model::kProducerName, "hone");
  if (source.model_version != 0) fields.add_int64(model::kModelVersion, source.model_version);
  if (!source.description.empty()) fields.add_string(model::kDocString, source.description);
  append_field(message, model::kGraph, encode_graph(source, /*is_subgraph=*/false));
  for (const auto& [domain, version] : source.opsets) {
    pbf_writer set(fields, model::kOpsetImport);
    set.add_string(opset::kDomain, domain);
    set.add_int64(opset::kVersion, version);
  }
  for (const auto& [key, value] : source.metadata) {
    pbf_writer property(fields, model::kMetadataProps);
    property.add_string(entry::kKey, key);
    property.add_string(entry::kValue, value);
  }
  if (message.size() > kMaxFileSize) {
    fail(ErrorKind::kUnsupported, "the model exceeds the 2 GiB that one ONNX file can hold");
  }
  return message;
}

}  // namespace
}  // namespace onnx

std::vector<std::byte> serialize_onnx(const Model& model) {
  return onnx::encode_model(model).joined();
}

void write_onnx(const Model& model, const std::filesystem::path& path) {
  write_parts(path, onnx::encode_model(model));
}

}  // namespace hone::core
