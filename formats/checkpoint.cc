#include "formats/checkpoint.h"

#include <optional>
#include <string_view>
#include <utility>

#include "formats/bytes.h"
#include "formats/file.h"
#include "formats/hasher.h"
#include "formats/near_misses.h"
#include "formats/reading.h"
#include "formats/safetensors.h"

namespace hone::core {
namespace {

constexpr uint64_t kFormatVersion = 1;

// The metadata's own entries, all decimal numbers.
constexpr std::string_view kReservedPrefix = "hone.";
constexpr const char* kVersionKey = "hone.format_version";
constexpr const char* kStepKey = "hone.step";
constexpr const char* kFingerprintKey = "hone.model_fingerprint";
constexpr const char* kChecksumKey = "hone.checksum";

// Of the contents, not of the bytes, so that a file survives being saved again by another tool.
uint64_t checksum_of(const LazyTensors& tensors,
                     const std::map<std::string, std::string>& metadata) {
  Hasher hasher;
  hasher.add(metadata);
  hasher.add(tensors);
  return hasher.result();
}

template <typename Integer>
Integer number_in(const Safetensors& file, const char* key) {
  const auto found = file.metadata.find(key);
  const std::optional<Integer> number =
      found == file.metadata.end() ? std::nullopt : parse_integer<Integer>(found->second);
  if (!number) fail(ErrorKind::kBadFile, "the file is damaged: it has no valid ", key);
  return *number;
}

void check_float32(const LazyTensors& tensors) {
  for (const auto& [name, tensor] : tensors) {
    if (tensor.type != DataType::kFloat32) {
      fail(ErrorKind::kInvalidArgument, "a checkpoint holds float32, but \"", name, "\" is ",
           to_string(tensor.type));
    }
  }
}

FileParts encode_checkpoint(const Checkpoint& checkpoint, LazyTensors tensors) {
  tensors.merge(lazy(checkpoint.tensors));
  check_float32(tensors);
  std::map<std::string, std::string> metadata = checkpoint.metadata;
  for (const auto& [key, value] : metadata) {
    if (key.starts_with(kReservedPrefix)) {
      fail(ErrorKind::kInvalidArgument, "the checkpoint metadata key \"", key, "\" is reserved");
    }
  }
  metadata[kVersionKey] = text(kFormatVersion);
  metadata[kStepKey] = text(checkpoint.step);
  metadata[kFingerprintKey] = text(checkpoint.model_fingerprint);
  metadata.emplace(kChecksumKey, text(checksum_of(tensors, metadata)));
  return encode_safetensors(tensors, metadata);
}

Checkpoint decode_checkpoint(InputFile& input) {
  refuse_near_miss(input, FileFormat::kSafetensors);
  Safetensors file = read_safetensors(input);
  if (!file.metadata.contains(kVersionKey)) {
    fail(ErrorKind::kBadFile, "the file is safetensors, but not a checkpoint that hone wrote");
  }
  if (const auto version = number_in<uint64_t>(file, kVersionKey); version > kFormatVersion) {
    fail(ErrorKind::kUnsupported, "the file has format version ", version,
         ", and this hone reads up to ", kFormatVersion, ". Use a newer hone.");
  }
  const auto checksum = number_in<uint64_t>(file, kChecksumKey);
  file.metadata.erase(kChecksumKey);
  const LazyTensors tensors = lazy(file.tensors);
  if (checksum != checksum_of(tensors, file.metadata)) {
    fail(ErrorKind::kBadFile, "the file is damaged or was edited: its checksum does not match");
  }
  check_float32(tensors);

  Checkpoint checkpoint = {.tensors = std::move(file.tensors),
                           .step = number_in<int64_t>(file, kStepKey),
                           .model_fingerprint = number_in<uint64_t>(file, kFingerprintKey)};
  for (const auto& entry : file.metadata) {
    if (!entry.first.starts_with(kReservedPrefix)) checkpoint.metadata.insert(entry);
  }
  return checkpoint;
}

}  // namespace

std::vector<std::byte> serialize_checkpoint(const Checkpoint& checkpoint, LazyTensors more) {
  return encode_checkpoint(checkpoint, std::move(more)).joined();
}

void write_checkpoint(const Checkpoint& checkpoint, const std::filesystem::path& path,
                      LazyTensors more) {
  write_parts(path, encode_checkpoint(checkpoint, std::move(more)));
}

Checkpoint parse_checkpoint(std::span<const std::byte> bytes) {
  InputFile file(bytes);
  return reading("checkpoint", kInMemory, [&] { return decode_checkpoint(file); });
}

Checkpoint read_checkpoint(const std::filesystem::path& path) {
  InputFile file(path, limits::kCheckpointBytes);
  return reading("checkpoint", path.string(), [&] { return decode_checkpoint(file); });
}

}  // namespace hone::core
