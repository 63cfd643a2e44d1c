// Whole files in and out. Failures are ErrorKind::kIo, with the path and the system's reason.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "graph/limits.h"

namespace hone::core {

// The bytes of a regular file from `offset`: `length` of them, or all the rest.
std::vector<std::byte> read_file(const std::filesystem::path& path, uint64_t offset = 0,
                                 std::optional<uint64_t> length = std::nullopt);

// All of them, unless they are more than the limit.
std::vector<std::byte> read_file(const std::filesystem::path& path, const Limit& limit);

// Creates or replaces the file. After a failure, a crash or a power cut, `path` holds either what
// it held before or all of `bytes`. What a crash leaves in the folder, the next write removes.
void write_file(const std::filesystem::path& path, std::span<const std::byte> bytes);

}  // namespace hone::core
