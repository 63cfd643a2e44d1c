#include "formats/onnx_writer.h"

#include <algorithm>
#include <limits>
#include <protozero/pbf_writer.hpp>
#include <string>
#include <string_view>

#include "formats/bytes.h"
#include "formats/file.h"
#include "formats/onnx_schema.h"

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

class Encoder {
 public:
  std::string encode(const Model& source) && {
    size_t weights = 0;
    for (const auto& [name, value] : source.constants) weights += value.bytes().size();
    check_room(weights);
    file_.reserve(weights + weights / 16);

    pbf_writer message(file_);
    message.add_int64(model::kIrVersion, std::max(source.ir_version, kMinIrVersion));
    message.add_string(model::kProducerName, "hone");
    if (source.model_version != 0) message.add_int64(model::kModelVersion, source.model_version);
    if (!source.description.empty()) message.add_string(model::kDocString, source.description);
    write_graph({message, model::kGraph}, source, /*is_subgraph=*/false);
    for (const auto& [domain, version] : source.opsets) {
      pbf_writer set(message, model::kOpsetImport);
      set.add_string(opset::kDomain, domain);
      set.add_int64(opset::kVersion, version);
    }
    for (const auto& [key, value] : source.metadata) {
      pbf_writer property(message, model::kMetadataProps);
      property.add_string(entry::kKey, key);
      property.add_string(entry::kValue, value);
    }
    check_room(0);
    return std::move(file_);
  }

 private:
  void check_room(size_t size) const {
    if (file_.size() + size > kMaxFileSize) {
      fail(ErrorKind::kUnsupported, "the model exceeds the 2 GiB that one ONNX file can hold");
    }
  }

  void write_tensor(pbf_writer message, const std::string& name, const Tensor& value) {
    const std::string_view raw = as_characters(value.bytes());
    check_room(raw.size());
    for (const int64_t extent : value.shape()) message.add_int64(tensor::kDims, extent);
    message.add_int32(tensor::kDataType, static_cast<int32_t>(value.type()));
    if (!name.empty()) message.add_string(tensor::kName, name);
    if (!raw.empty()) message.add_bytes(tensor::kRawData, raw.data(), raw.size());
  }

  // Returns the field that holds the value.
  uint32_t write_attribute_value(pbf_writer& message, const Attribute& value) {
    if (const auto* real = std::get_if<float>(&value)) {
      message.add_float(attribute::kFloat, *real);
      return attribute::kFloat;
    }
    if (const auto* integer = std::get_if<int64_t>(&value)) {
      message.add_int64(attribute::kInt, *integer);
      return attribute::kInt;
    }
    if (const auto* string = std::get_if<std::string>(&value)) {
      message.add_bytes(attribute::kString, *string);
      return attribute::kString;
    }
    if (const auto* array = std::get_if<Tensor>(&value)) {
      write_tensor({message, attribute::kTensor}, "", *array);
      return attribute::kTensor;
    }
    if (const auto* reals = std::get_if<std::vector<float>>(&value)) {
      for (const float each : *reals) message.add_float(attribute::kFloats, each);
      return attribute::kFloats;
    }
    if (const auto* integers = std::get_if<std::vector<int64_t>>(&value)) {
      for (const int64_t each : *integers) message.add_int64(attribute::kInts, each);
      return attribute::kInts;
    }
    if (const auto* strings = std::get_if<std::vector<std::string>>(&value)) {
      for (const std::string& each : *strings) message.add_bytes(attribute::kStrings, each);
      return attribute::kStrings;
    }
    const Model& subgraph = *std::get<std::shared_ptr<const Model>>(value);
    write_graph({message, attribute::kGraph}, subgraph, /*is_subgraph=*/true);
    return attribute::kGraph;
  }

  void write_operator(pbf_writer message, const Operator& op) {
    for (const std::string& input : op.inputs) message.add_string(node::kInput, input);
    for (const std::string& output : op.outputs) message.add_string(node::kOutput, output);
    if (!op.name.empty()) message.add_string(node::kName, op.name);
    message.add_string(node::kOpType, op.type);
    for (const auto& [name, value] : op.attributes) {
      pbf_writer each(message, node::kAttribute);
      each.add_string(attribute::kName, name);
      each.add_int64(attribute::kType, attribute::type_of(write_attribute_value(each, value)));
    }
    if (!op.domain.empty()) message.add_string(node::kDomain, op.domain);
  }

  void write_graph(pbf_writer message, const Model& source, bool is_subgraph) {
    for (const Operator& op : source.operators) write_operator({message, graph::kNode}, op);
    message.add_string(graph::kName, source.name.empty() ? "graph" : source.name);  // required
    for (const auto& [name, value] : source.constants) {
      write_tensor({message, graph::kInitializer}, name, value);
    }
    for (const Port& port : source.inputs) write_port({message, graph::kInput}, port, is_subgraph);
    for (const Port& port : source.outputs)
      write_port({message, graph::kOutput}, port, is_subgraph);
  }

  std::string file_;
};

}  // namespace
}  // namespace onnx

std::vector<std::byte> serialize_onnx(const Model& model) {
  return to_bytes(onnx::Encoder().encode(model));
}

void write_onnx(const Model& model, const std::filesystem::path& path) {
  const std::string encoded = onnx::Encoder().encode(model);
  write_file(path, std::as_bytes(std::span(encoded)));
}

}  // namespace hone::core
