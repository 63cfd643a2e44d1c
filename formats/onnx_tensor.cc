#include "formats/onnx_tensor.h"

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include "formats/bytes.h"
#include "formats/file.h"
#include "formats/onnx_schema.h"
#include "formats/protobuf.h"
#include "formats/reading.h"

namespace hone::core::onnx {
namespace {

using Bytes = std::vector<std::byte>;
using Entries = std::map<std::string, std::string>;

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
  std::vector<int64_t> integers;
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

std::optional<uint64_t> find_byte_count(const Entries& entries, const std::string& key) {
  const auto found = entries.find(key);
  if (found == entries.end()) return std::nullopt;
  const std::optional<uint64_t> count = parse_integer<uint64_t>(found->second);
  if (!count) {
    fail(ErrorKind::kBadFile, "its external data's ", key, " \"", found->second,
         "\" is not a count of bytes");
  }
  return count;
}

bool lies_within(const std::filesystem::path& file, const std::filesystem::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), file.begin(), file.end()).first ==
         folder.end();
}

// Links are followed before the check. Download caches link both a model and its side file into one
// store, so the folder where the model really lies counts as its own too.
std::filesystem::path find_side_file(const std::string& location,
                                     const std::filesystem::path& model_path) try {
  const auto folder = std::filesystem::canonical(absolute(model_path).parent_path());
  auto file = std::filesystem::canonical(folder / location);
  if (!lies_within(file, folder) && !lies_within(file, canonical(model_path).parent_path())) {
    fail(ErrorKind::kBadFile, "its external data \"", location,
         "\" lies outside the model's folder");
  }
  return file;
} catch (const std::filesystem::filesystem_error& error) {
  fail(ErrorKind::kIo, "cannot read its side file \"", location, "\": ", error.code().message(),
       ". The model keeps its weights there, so copy the two together.");
}

Bytes read_external_elements(const Entries& entries, const std::filesystem::path& model_path) {
  const auto location = entries.find("location");
  if (location == entries.end() || location->second.find('\0') != std::string::npos) {
    fail(ErrorKind::kBadFile, "its external data has no valid location");
  }
  if (model_path.empty()) {
    fail(ErrorKind::kUnsupported, "its elements are in the side file \"", location->second,
         "\", which a model in memory can't reach. Open the model by its path, or save it as one "
         "file.");
  }
  return read_file(find_side_file(location->second, model_path),
                   find_byte_count(entries, "offset").value_or(0),
                   find_byte_count(entries, "length"));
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

std::pair<std::string, Tensor> read_tensor(std::string_view message,
                                           const std::filesystem::path& model_path) {
  std::string name;
  Shape dims;
  int64_t type_number = 0;
  std::string_view raw;
  bool external = false;
  Entries external_data;
  for (Fields field(message); field.next();) {
    if (field.number() == tensor::kName) name = field.bytes();
    if (field.number() == tensor::kDims) field.append_integers(dims);
    if (field.number() == tensor::kDataType) type_number = field.integer();
    if (field.number() == tensor::kRawData) raw = field.bytes();
    if (field.number() == tensor::kExternalData) external_data.insert(read_entry(field.bytes()));
    if (field.number() == tensor::kDataLocation) {
      external = field.integer() == tensor::kExternalLocation;
    }
  }
  Tensor value = reading("tensor", name, [&] {
    const DataType element = read_data_type(type_number);
    if (external) return Tensor(element, dims, read_external_elements(external_data, model_path));
    return Tensor(element, dims,
                  raw.empty() ? read_typed_elements(message, element) : to_bytes(raw));
  });
  return {std::move(name), std::move(value)};
}

}  // namespace hone::core::onnx
