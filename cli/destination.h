#pragma once

#include <filesystem>
#include <vector>

namespace hone::cli {

// Refuses, before the work that would be lost, a path that can't be written or that is, under any
// name, one of the files to `keep`. Those need not exist yet.
void check_destination(const std::filesystem::path& path,
                       const std::vector<std::filesystem::path>& keep);

}  // namespace hone::cli
