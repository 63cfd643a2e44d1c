#pragma once

#include <string_view>

#include "graph/error.h"

namespace hone::core {

// Stands for the path of a file that was handed over as bytes.
inline constexpr std::string_view kInMemory = "<memory>";

// Returns `read()`. A failure gains the prefix `what "name": `, and since the arguments came from a
// file, an invalid one means a bad file.
template <typename Read>
auto reading(std::string_view what, std::string_view name, const Read& read) {
  try {
    return read();
  } catch (const Error& error) {
    const bool invalid = error.kind() == ErrorKind::kInvalidArgument;
    fail(invalid ? ErrorKind::kBadFile : error.kind(), what, " \"", name, "\": ", error.what());
  }
}

}  // namespace hone::core
