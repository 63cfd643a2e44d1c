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

std::string encode_header(const LazyTensors& tensors,
                          const std::map<std::string, std::string>& metadata) {
  SafetensorsHeader header;
  header[kMetadataKey].texts = metadata;
  int64_t offset = 0;
  for (const auto& [name, tensor] : tensors) {
    if (name == kMetadataKey) {
      fail(ErrorKind::kInvalidArgument, "safetensors reserves the name \"", name, "\"");
    }
    const int64_t end = offset + tensor.byte_count();
    header[name] = {.texts = {{"dtype", std::string(dtype_of(tensor.type))}},
                    .counts = {{"shape", tensor.shape}, {"data_offsets", {offset, end}}}};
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

Tensor read_stored_tensor(const HeaderEntry& entry, InputFile& file, ByteRange data) {
  const Integers range = field_of(entry.counts, "data_offsets");
  if (range.size() != 2 || range[0] > range[1]) {
    fail(ErrorKind::kBadFile, "its data_offsets are not a range");
  }
  const auto begin = static_cast<uint64_t>(range[0]);
  const auto end = static_cast<uint64_t>(range[1]);
  if (end > data.size) {
    fail(ErrorKind::kBadFile, "the file is cut short by at least ", end - data.size, " bytes");
  }
  return {type_of_dtype(field_of(entry.texts, "dtype")), field_of(entry.counts, "shape"),
          file.read({data.offset + begin, end - begin})};
}

Safetensors read_contents(const SafetensorsHeader& header, InputFile& file, ByteRange data) {
  Safetensors contents;
  uint64_t claimed = 0;
  for (const auto& entry : header) {
    if (entry.first == kMetadataKey) {
      contents.metadata = entry.second.texts;
      continue;
    }
    Tensor& tensor = contents.tensors[entry.first];
    tensor = reading("tensor", entry.first,
                     [&] { return read_stored_tensor(entry.second, file, data); });
    claimed += tensor.bytes().size();
    if (claimed > data.size) fail(ErrorKind::kBadFile, "the file is damaged: its tensors overlap");
  }
  if (claimed < data.size) {
    fail(ErrorKind::kBadFile, "the file is damaged: ", data.size - claimed,
         " of its bytes belong to no tensor");
  }
  return contents;
}

}  // namespace

FileParts encode_safetensors(const LazyTensors& tensors,
                             const std::map<std::string, std::string>& metadata) {
  const std::string header = encode_header(tensors, metadata);
  const uint64_t header_size = header.size();
  FileParts file;
  file.text().append(as_characters(std::as_bytes(std::span(&header_size, 1)))).append(header);
  for (const auto& [name, tensor] : tensors) file.append(tensor);
  return file;
}

std::vector<std::byte> serialize_safetensors(const Safetensors& contents) {
  return encode_safetensors(lazy(contents.tensors), contents.metadata).joined();
}

Safetensors read_safetensors(InputFile& file) {
  uint64_t header_size = 0;
  constexpr uint64_t kHeaderOffset = sizeof header_size;
  if (file.size() == 0) fail(ErrorKind::kBadFile, "the file is empty");
  if (file.size() <= kHeaderOffset) fail(ErrorKind::kBadFile, "the file is cut short");
  const std::string_view start = as_characters(file.view({0, kHeaderOffset + 1}));
  std::memcpy(&header_size, start.data(), sizeof header_size);
  if (start.back() != '{' || header_size > kMaxHeaderSize) {
    fail(ErrorKind::kBadFile, "the file is not in safetensors format");
  }
  const uint64_t data_offset = kHeaderOffset + header_size;
  if (data_offset > file.size()) fail(ErrorKind::kBadFile, "the file is cut short in its header");
  return read_contents(parse_header(as_characters(file.view({kHeaderOffset, header_size}))), file,
                       {data_offset, file.size() - data_offset});
}

Safetensors parse_safetensors(std::span<const std::byte> bytes) {
  InputFile file(bytes);
  return read_safetensors(file);
}

}  // namespace hone::core
