#include "formats/safetensors.h"

#include <array>
#include <cstring>
#include <string_view>
#include <utility>

#include "formats/bytes.h"
#include "formats/reading.h"
#include "formats/safetensors_header.h"

namespace hone::core {
namespace {

constexpr const char* kMetadataKey = "__metadata__";
constexpr uint64_t kMaxHeaderSize = 100'000'000;  // the format's own limit
constexpr int64_t kHeaderAlignment = 8;           // lets other readers map the tensors in place

constexpr auto kDtypes = std::to_array<std::pair<DataType, std::string_view>>({
    {DataType::kBool, "BOOL"},
    {DataType::kUint8, "U8"},
    {DataType::kInt8, "I8"},
    {DataType::kUint16, "U16"},
    {DataType::kInt16, "I16"},
    {DataType::kUint32, "U32"},
    {DataType::kInt32, "I32"},
    {DataType::kUint64, "U64"},
    {DataType::kInt64, "I64"},
    {DataType::kFloat16, "F16"},
    {DataType::kBfloat16, "BF16"},
    {DataType::kFloat32, "F32"},
    {DataType::kFloat64, "F64"},
});

std::string_view dtype_of(DataType type) {
  for (const auto& [each, dtype] : kDtypes) {
    if (each == type) return dtype;
  }
  fail(ErrorKind::kInternal, "safetensors has no dtype for ", to_string(type));
}

DataType type_of_dtype(std::string_view dtype) {
  for (const auto& [type, each] : kDtypes) {
    if (each == dtype) return type;
  }
  fail(ErrorKind::kBadFile, "unknown dtype \"", dtype, "\"");
}

std::string encode_header(const Safetensors& contents) {
  SafetensorsHeader header;
  header[kMetadataKey].texts = contents.metadata;
  int64_t offset = 0;
  for (const auto& [name, tensor] : contents.tensors) {
    if (name == kMetadataKey) {
      fail(ErrorKind::kInvalidArgument, "safetensors reserves the name \"", name, "\"");
    }
    const int64_t end = offset + std::ssize(tensor.bytes());
    header[name] = {.texts = {{"dtype", std::string(dtype_of(tensor.type()))}},
                    .counts = {{"shape", tensor.shape()}, {"data_offsets", {offset, end}}}};
    offset = end;
  }
  std::string encoded = serialize_header(header);
  encoded.resize(round_up(std::ssize(encoded), kHeaderAlignment), ' ');
  return encoded;
}

template <typename T>
T field_of(const std::map<std::string, T>& fields, const std::string& key) {
  const auto found = fields.find(key);
  if (found == fields.end()) {
    fail(ErrorKind::kBadFile, "the file's header is damaged: it has no valid \"", key, '"');
  }
  return found->second;
}

Tensor read_stored_tensor(const HeaderEntry& entry, std::string_view data) {
  const std::vector<int64_t> range = field_of(entry.counts, "data_offsets");
  if (range.size() != 2 || range[0] > range[1]) {
    fail(ErrorKind::kBadFile, "its data_offsets are not a range");
  }
  if (range[1] > std::ssize(data)) {
    fail(ErrorKind::kBadFile, "the file is cut short by at least ", range[1] - std::ssize(data),
         " bytes");
  }
  return {type_of_dtype(field_of(entry.texts, "dtype")), field_of(entry.counts, "shape"),
          to_bytes(data.substr(range[0], range[1] - range[0]))};
}

Safetensors read_contents(std::string_view encoded_header, std::string_view data) {
  Safetensors contents;
  size_t claimed = 0;
  for (const auto& entry : parse_header(encoded_header)) {
    if (entry.first == kMetadataKey) {
      contents.metadata = entry.second.texts;
      continue;
    }
    Tensor& tensor = contents.tensors[entry.first];
    tensor = reading("tensor", entry.first, [&] { return read_stored_tensor(entry.second, data); });
    claimed += tensor.bytes().size();
    if (claimed > data.size())
      fail(ErrorKind::kBadFile, "the file is damaged: its tensors overlap");
  }
  if (claimed < data.size()) {
    fail(ErrorKind::kBadFile, "the file is damaged: ", data.size() - claimed,
         " of its bytes belong to no tensor");
  }
  return contents;
}

}  // namespace

std::vector<std::byte> serialize_safetensors(const Safetensors& contents) {
  const std::string header = encode_header(contents);
  const uint64_t header_size = header.size();
  std::vector<std::span<const std::byte>> parts = {std::as_bytes(std::span(&header_size, 1)),
                                                   std::as_bytes(std::span(header))};
  for (const auto& [name, tensor] : contents.tensors) parts.push_back(tensor.bytes());

  size_t size = 0;
  for (const auto part : parts) size += part.size();
  std::vector<std::byte> bytes;
  bytes.reserve(size);
  for (const auto part : parts) bytes.insert(bytes.end(), part.begin(), part.end());
  return bytes;
}

Safetensors parse_safetensors(std::span<const std::byte> bytes) {
  if (bytes.empty()) fail(ErrorKind::kBadFile, "the file is empty");
  uint64_t header_size = 0;
  if (bytes.size() <= sizeof header_size) fail(ErrorKind::kBadFile, "the file is cut short");
  std::memcpy(&header_size, bytes.data(), sizeof header_size);
  const std::string_view rest = as_characters(bytes.subspan(sizeof header_size));
  if (rest.front() != '{' || header_size > kMaxHeaderSize) {
    fail(ErrorKind::kBadFile, "the file is not in safetensors format");
  }
  if (header_size > rest.size()) fail(ErrorKind::kBadFile, "the file is cut short in its header");
  return read_contents(rest.substr(0, header_size), rest.substr(header_size));
}

}  // namespace hone::core
