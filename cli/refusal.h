#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

namespace hone::cli {

// Ends the command with this cause on standard error.
template <typename... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw std::runtime_error(fmt::format(format, std::forward<Arguments>(arguments)...));
}

// Why the latest system call failed.
inline std::string system_cause() { return std::generic_category().message(errno); }

}  // namespace hone::cli
