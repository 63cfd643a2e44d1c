#include "runtime/c_api/boundary.h"

#include <array>
#include <filesystem>
#include <new>
#include <stdexcept>
#include <system_error>

#include "runtime/device_lost.h"

namespace hone::core {
namespace {

bool continues_character(char byte) { return (byte & 0xC0) == 0x80; }

// Needs neither an allocation nor a destructor, whose registration would allocate too.
using Message = std::array<char, 4096>;

Message& last_error() {
  thread_local Message message = {};
  return message;
}

// A message that is too long loses its middle: it starts with where, and ends with the way out.
hone_status record(hone_status status, std::string_view message) noexcept {
  constexpr std::string_view kGap = " [...] ";
  const std::span<char> room = last_error();
  size_t length = 0;
  if (message.size() >= room.size()) {
    const size_t half = (room.size() - kGap.size()) / 2;
    length = copy_text(message, room.first(half));
    length += copy_text(kGap, room.subspan(length));
    message.remove_prefix(message.size() - half);
    while (!message.empty() && continues_character(message.front())) message.remove_prefix(1);
  }
  copy_text(message, room.subspan(length));
  return status;
}

hone_status status_of(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::kInvalidArgument:
      return HONE_INVALID_ARGUMENT;
    case ErrorKind::kBadFile:
      return HONE_BAD_FILE;
    case ErrorKind::kUnsupported:
      return HONE_UNSUPPORTED;
    case ErrorKind::kNotFinite:
      return HONE_NOT_FINITE;
    case ErrorKind::kIo:
      return HONE_IO_ERROR;
    case ErrorKind::kOutOfMemory:
      return HONE_OUT_OF_MEMORY;
    case ErrorKind::kCancelled:
      return HONE_CANCELLED;
    case ErrorKind::kInternal:
      break;
  }
  return HONE_INTERNAL_ERROR;
}

}  // namespace

size_t copy_text(std::string_view text, std::span<char> room) noexcept {
  size_t length = std::min(text.size(), room.size() - 1);
  while (length > 0 && length < text.size() && continues_character(text[length])) --length;
  std::copy_n(text.begin(), length, room.begin());
  room[length] = '\0';
  return length;
}

hone_status record_exception() noexcept {
  try {
    throw;
  } catch (const DeviceLost& error) {
    return record(HONE_DEVICE_LOST, error.what());
  } catch (const Error& error) {
    return record(status_of(error.kind()), error.what());
  } catch (const std::bad_alloc&) {
    return record(HONE_OUT_OF_MEMORY, "out of memory");
  } catch (const std::length_error&) {
    return record(HONE_OUT_OF_MEMORY, "out of memory: a size is beyond what can be allocated");
  } catch (const std::filesystem::filesystem_error& error) {
    return record(HONE_IO_ERROR, error.what());
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::resource_unavailable_try_again) {
      return record(HONE_INTERNAL_ERROR, error.what());
    }
    return record(HONE_OUT_OF_MEMORY, "the system refused to start a thread. Ask for fewer.");
  } catch (const std::exception& error) {
    return record(HONE_INTERNAL_ERROR, error.what());
  } catch (...) {
    return record(HONE_INTERNAL_ERROR, "an exception of an unknown type");
  }
}

}  // namespace hone::core

const char* hone_last_error() { return hone::core::last_error().data(); }

const char* hone_version() { return HONE_VERSION; }
