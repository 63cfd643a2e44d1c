// The one exception type of the library. Its text says where, what and the way out; the C ABI turns
// it into a status and a message.
#pragma once

#include <initializer_list>
#include <ostream>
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

// A reference to anything that can be streamed. Through it, the hundreds of messages share the code
// that makes a stream, which would otherwise be a tenth of the library.
class TextPart {
 public:
  template <typename T>
  explicit TextPart(const T& value) : value_(&value), write_(write<T>) {}
  template <size_t kSize>
  explicit TextPart(const char (&literal)[kSize]) : value_(literal), write_(write_literal) {}

  void write_to(std::ostream& stream) const { write_(stream, value_); }

 private:
  template <typename T>
  static void write(std::ostream& stream, const void* value) {
    stream << *static_cast<const T*>(value);
  }
  static void write_literal(std::ostream& stream, const void* literal);

  const void* value_;
  void (*write_)(std::ostream&, const void*);
};

std::string text_of_parts(std::initializer_list<TextPart> parts);
[[noreturn]] void fail_with_parts(ErrorKind kind, std::initializer_list<TextPart> parts);

// The parts, streamed one after another.
template <typename... Parts>
std::string text(const Parts&... parts) {
  return text_of_parts({TextPart(parts)...});
}

template <typename... Parts>
[[noreturn]] void fail(ErrorKind kind, const Parts&... parts) {
  fail_with_parts(kind, {TextPart(parts)...});
}

}  // namespace hone::core
