// What the targets do with a session, through the public interface alone.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "hone/hone.hpp"
#include "tests/fuzz/target.h"

namespace hone::fuzz {

inline std::span<const std::byte> as_file(std::string_view input) {
  return std::as_bytes(std::span(input));
}

// Several files as one input, and back. Missing ones are empty.
std::string bundled(const std::vector<std::string>& files);
std::vector<std::string> unbundled(std::string_view input, size_t count);

// A path of this process's own, removed when it ends.
std::filesystem::path scratch_file(std::string_view name);

// Whether the call succeeds. Throws std::logic_error if it fails without naming a cause.
bool succeeds(const std::function<void()>& call);

// One thread, and a budget that keeps a step short. `variant` is any number, and picks the rest.
Options small_options(size_t variant);

// Describes the model, infers and trains on made-up data. `variant` picks the batch size, and one
// more call, such as adding LoRA or exporting.
Reach exercise(Session& session, size_t variant);

}  // namespace hone::fuzz
