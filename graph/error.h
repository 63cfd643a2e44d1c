// The one exception type of the library. Its text says where, what and the way out; the C ABI turns
// it into a status and a message.
#pragma once

#include <sstream>
#include <stdexcept>
#include <string>

namespace hone::core {

enum class ErrorKind {
  kInvalidArgument,  // an option, or a call's shapes or types
  kBadFile,          // a model or checkpoint that is damaged, foreign or inconsistent
  kUnsupported,      // valid, but beyond what hone does
  kNotFinite,        // an input, the loss or a gradient
  kIo,
  kOutOfMemory,
  kCancelled,
  kInternal,  // a broken invariant: a fault in hone
};

class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  [[nodiscard]] ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

// The parts, streamed one after another.
template <typename... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream stream;
  stream.exceptions(std::ios::badbit);  // or running out of memory would cut the text short
  stream.imbue(std::locale::classic());
  (stream << ... << parts);
  return stream.str();
}

template <typename... Parts>
[[noreturn]] void fail(ErrorKind kind, const Parts&... parts) {
  throw Error(kind, text(parts...));
}

}  // namespace hone::core
