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
uint64_t checksum_of(const Safetensors& file) {
  Hasher hasher;
  hasher.add(file.metadata);
  hasher.add(file.tensors);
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

void check_float32(const std::map<std::string, Tensor>& tensors) {
  for (const auto& [name, tensor] : tensors) {
    if (tensor.type() != DataType::kFloat32) {
      fail(ErrorKind::kInvalidArgument, "a checkpoint holds float32, but \"", name, "\" is ",
           to_string(tensor.type()));
    }
  }
}

Checkpoint decode_checkpoint(std::span<const std::byte> bytes) {
  refuse_near_miss(bytes, FileFormat::kSafetensors);
  Safetensors file = parse_safetensors(bytes);
  if (!file.metadata.contains(kVersionKey)) {
    fail(ErrorKind::kBadFile, "the file is safetensors, but not a checkpoint that hone wrote");
  }
  if (const auto version = number_in<uint64_t>(file, kVersionKey); version > kFormatVersion) {
    fail(ErrorKind::kUnsupported, "the file has format version ", version,
         ", and this hone reads up to ", kFormatVersion, ". Use a newer hone.");
  }
  const auto checksum = number_in<uint64_t>(file, kChecksumKey);
  file.metadata.erase(kChecksumKey);
  if (checksum != checksum_of(file)) {
    fail(ErrorKind::kBadFile, "the file is damaged or was edited: its checksum does not match");
  }
  check_float32(file.tensors);

  Checkpoint checkpoint = {.tensors = std::move(file.tensors),
                           .step = number_in<int64_t>(file, kStepKey),
                           .model_fingerprint = number_in<uint64_t>(file, kFingerprintKey)};
  for (const auto& entry : file.metadata) {
    if (!entry.first.starts_with(kReservedPrefix)) checkpoint.metadata.insert(entry);
  }
  return checkpoint;
}

}  // namespace

std::vector<std::byte> serialize_checkpoint(const Checkpoint& checkpoint) {
  check_float32(checkpoint.tensors);
  for (const auto& [key, value] : checkpoint.metadata) {
    if (key.starts_with(kReservedPrefix)) {
      fail(ErrorKind::kInvalidArgument, "the checkpoint metadata key \"", key, "\" is reserved");
    }
  }
  Safetensors file = {.tensors = checkpoint.tensors, .metadata = checkpoint.metadata};
  file.metadata[kVersionKey] = text(kFormatVersion);
  file.metadata[kStepKey] = text(checkpoint.step);
  file.metadata[kFingerprintKey] = text(checkpoint.model_fingerprint);
  file.metadata.emplace(kChecksumKey, text(checksum_of(file)));
  return serialize_safetensors(file);
}

Checkpoint parse_checkpoint(std::span<const std::byte> bytes) {
  return reading("checkpoint", kInMemory, [&] { return decode_checkpoint(bytes); });
}

void write_checkpoint(const Checkpoint& checkpoint, const std::filesystem::path& path) {
  write_file(path, serialize_checkpoint(checkpoint));
}

Checkpoint read_checkpoint(const std::filesystem::path& path) {
  const std::vector<std::byte> bytes = read_file(path, limits::kCheckpointBytes);
  return reading("checkpoint", path.string(), [&] { return decode_checkpoint(bytes); });
}

}  // namespace hone::core
