#pragma once

#include <fmt/core.h>

#include <filesystem>
#include <string_view>

#include "cli/arguments.h"
#include "cli/output/event.h"
#include "cli/output/text.h"

namespace hone::cli {

// Tells of a file that is now whole. `kind` names the event.
inline void print_written_file(std::string_view kind, const std::filesystem::path& path,
                               Format format) {
  const uint64_t bytes = std::filesystem::file_size(path);
  if (format == Format::kJson) {
    print_event(kind, {{"path", path.native()}, {"bytes", bytes}});
  } else {
    fmt::print("Wrote {} ({})\n", printable(path.native()), size_text(bytes));
  }
}

}  // namespace hone::cli
