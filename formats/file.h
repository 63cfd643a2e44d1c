// Files in and out. Failures are ErrorKind::kIo, with the path and the system's reason.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "formats/file_parts.h"
#include "graph/limits.h"

namespace hone::core {

struct ByteRange {
  uint64_t offset = 0;
  uint64_t size = 0;
};

// A file that is read piece by piece, so that each tensor goes straight to its own memory. It is
// not mapped, as a mapped file that shrinks ends the process.
class InputFile {
 public:
  // A regular file.
  explicit InputFile(std::filesystem::path path);
  // One of no more bytes than the limit.
  InputFile(const std::filesystem::path& path, const Limit& limit);
  // One that is in memory, and outlives this.
  explicit InputFile(std::span<const std::byte> bytes) : size_(bytes.size()), window_(bytes) {}

  [[nodiscard]] uint64_t size() const { return size_; }
  // Appends the range's bytes.
  void read(ByteRange range, std::vector<std::byte>& bytes);
  std::vector<std::byte> read(ByteRange range);
  // Valid until the next view. It reads ahead, so small views of neighbouring bytes are cheap.
  std::span<const std::byte> view(ByteRange range);

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  void check_range(ByteRange range) const;
  [[nodiscard]] bool is_in_window(ByteRange range) const;

  std::filesystem::path path_;
  std::unique_ptr<std::FILE, Close> file_;
  uint64_t size_ = 0;
  std::vector<std::byte> buffer_;
  std::span<const std::byte> window_;  // the bytes that are at hand
  uint64_t window_offset_ = 0;
};

// The bytes of a regular file from `offset`: `length` of them, or all the rest.
std::vector<std::byte> read_file(const std::filesystem::path& path, uint64_t offset = 0,
                                 std::optional<uint64_t> length = std::nullopt);

// All of them, unless they are more than the limit.
std::vector<std::byte> read_file(const std::filesystem::path& path, const Limit& limit);

// Creates or replaces the file. After a failure, a crash or a power cut, `path` holds either what
// it held before or all that is new. What a crash leaves in the folder, the next write removes.
void write_parts(const std::filesystem::path& path, const FileParts& parts);
void write_file(const std::filesystem::path& path, std::span<const std::byte> bytes);

}  // namespace hone::core
