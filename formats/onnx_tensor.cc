#include "formats/onnx_tensor.h"

#include <vector>

#include "formats/bytes.h"
#include "formats/onnx_schema.h"
#include "formats/protobuf.h"
#include "formats/reading.h"

namespace hone::core::onnx {
namespace {

using Bytes = std::vector<std::byte>;

void append_bytes(Bytes& bytes, const void* more, size_t size) {
  const auto* first = static_cast<const std::byte*>(more);
  bytes.insert(bytes.end(), first, first + size);
}

uint32_t field_of_elements(DataType type) {
  switch (type) {
    case DataType::kFloat32:
      return tensor::kFloatData;
    case DataType::kFloat64:
      return tensor::kDoubleData;
    case DataType::kInt64:
      return tensor::kInt64Data;
    case DataType::kUint32:
    case DataType::kUint64:
      return tensor::kUint64Data;
    default:
      return tensor::kInt32Data;  // also the bits of 16-bit floats
  }
}

Bytes read_typed_elements(std::string_view message, DataType type) {
  const uint32_t number = field_of_elements(type);
  const size_t width = size_of(type);
  Bytes bytes;
  Integers integers;
  for (Fields field(message); field.next();) {
    if (field.number() != number) continue;
    if (number == tensor::kFloatData || number == tensor::kDoubleData) {
      const std::string_view values = field.fixed_values(width);
      append_bytes(bytes, values.data(), values.size());
    } else {
      field.append_integers(integers);
    }
  }
  bytes.reserve(integers.size() * width);
  for (const int64_t value : integers) append_bytes(bytes, &value, width);  // its low bytes
  return bytes;
}

}  // namespace

DataType read_data_type(int64_t number) {
  constexpr int64_t kString = 8;
  if (number <= 0) fail(ErrorKind::kBadFile, "it has no element type");
  if (number == kString) fail(ErrorKind::kUnsupported, "tensors of strings are not supported");
  if (number > static_cast<int64_t>(DataType::kUint64) &&
      number != static_cast<int64_t>(DataType::kBfloat16)) {
    fail(ErrorKind::kUnsupported, "ONNX's element type ", number,
         " is not supported: hone takes floats of 16 bits or more, and integers of 8 or more. If "
         "the model is quantised, use the float one that it was made from.");
  }
  return static_cast<DataType>(number);
}

std::pair<std::string, std::string> read_entry(std::string_view message) {
  std::pair<std::string, std::string> pair;
  for (Fields field(message); field.next();) {
    if (field.number() == entry::kKey) pair.first = field.bytes();
    if (field.number() == entry::kValue) pair.second = field.bytes();
  }
  return pair;
}

std::pair<std::string, Tensor> read_tensor(std::string_view message, SideFiles& side_files) {
  InputFile file(std::as_bytes(std::span(message)));
  return read_tensor(file, {0, file.size()}, side_files);
}

std::pair<std::string, Tensor> read_tensor(InputFile& file, ByteRange message,
                                           SideFiles& side_files) {
  ByteRange raw;
  const Bytes rest = read_all_but(tensor::kRawData, file, message, [&](ByteRange at) { raw = at; });
  std::string name;
  Shape dims;
  int64_t type_number = 0;
  bool external = false;
  SideFiles::Entries external_data;
  for (Fields field(as_characters(rest)); field.next();) {
    if (field.number() == tensor::kName) name = field.bytes();
    if (field.number() == tensor::kDims) field.append_integers(dims);
    if (field.number() == tensor::kDataType) type_number = field.integer();
    if (field.number() == tensor::kExternalData) external_data.insert(read_entry(field.bytes()));
    if (field.number() == tensor::kDataLocation) {
      external = field.integer() == tensor::kExternalLocation;
    }
  }
  Tensor value = reading("tensor", name, [&] {
    const DataType element = read_data_type(type_number);
    if (external) {
      const uint64_t size = element_count(dims) * size_of(element);
      return Tensor(element, dims, side_files.read(external_data, size));
    }
    return Tensor(
        element, dims,
        raw.size == 0 ? read_typed_elements(as_characters(rest), element) : file.read(raw));
  });
  return {std::move(name), std::move(value)};
}

}  // namespace hone::core::onnx
