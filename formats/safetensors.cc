#include "formats/safetensors.h"

#include <array>
#include <cstring>
#include <nlohmann/json.hpp>
#include <string_view>
#include <utility>

#include "formats/bytes.h"
#include "formats/reading.h"

namespace hone::core {
namespace {

using Json = nlohmann::json;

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

std::string encode_header(const Safetensors& contents) try {
  Json header = {{kMetadataKey, contents.metadata}};
  size_t offset = 0;
  for (const auto& [name, tensor] : contents.tensors) {
    if (name == kMetadataKey) {
      fail(ErrorKind::kInvalidArgument, "safetensors reserves the name \"", name, "\"");
    }
    const size_t end = offset + tensor.bytes().size();
    header[name] = {{"dtype", dtype_of(tensor.type())},
                    {"shape", tensor.shape()},
                    {"data_offsets", {offset, end}}};
    offset = end;
  }
  std::string encoded = header.dump();
  encoded.resize(round_up(std::ssize(encoded), kHeaderAlignment), ' ');
  return encoded;
} catch (const Json::type_error& error) {
  fail(ErrorKind::kInvalidArgument, "names in safetensors must be UTF-8: ", error.what());
}

// The library's own conversion would take a fraction, or a float out of range, for a count.
std::vector<int64_t> read_counts(const Json& entry, const char* key) {
  std::vector<int64_t> counts;
  for (const Json& each : entry.at(key).get_ref<const Json::array_t&>()) {
    if (!each.is_number_unsigned() || each.get<int64_t>() < 0) {
      fail(ErrorKind::kBadFile, "its ", key, " must hold whole numbers, none negative");
    }
    counts.push_back(each.get<int64_t>());
  }
  return counts;
}

Tensor read_stored_tensor(const Json& entry, std::string_view data) {
  const std::vector<int64_t> range = read_counts(entry, "data_offsets");
  if (range.size() != 2 || range[0] > range[1]) {
    fail(ErrorKind::kBadFile, "its data_offsets are not a range");
  }
  if (range[1] > std::ssize(data)) {
    fail(ErrorKind::kBadFile, "the file is cut short by at least ", range[1] - std::ssize(data),
         " bytes");
  }
  return {type_of_dtype(entry.at("dtype").get<std::string>()), read_counts(entry, "shape"),
          to_bytes(data.substr(range[0], range[1] - range[0]))};
}

Safetensors read_contents(std::string_view encoded_header, std::string_view data) try {
  const Json header = Json::parse(encoded_header);
  Safetensors contents;
  size_t claimed = 0;
  for (const auto& entry : header.get_ref<const Json::object_t&>()) {
    if (entry.first == kMetadataKey) {
      if (!entry.second.is_null()) entry.second.get_to(contents.metadata);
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
} catch (const Json::exception& error) {
  fail(ErrorKind::kBadFile, "the file's header is damaged: ", error.what());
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
