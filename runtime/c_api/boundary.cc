#include "runtime/c_api/boundary.h"

#include <filesystem>
#include <new>
#include <stdexcept>
#include <string>

#include "runtime/device_lost.h"

namespace hone::core {
namespace {

struct LastError {
  std::string storage;
  const char* text = "";
};

LastError& last_error() {
  thread_local LastError error;
  return error;
}

hone_status record(hone_status status, const char* message) noexcept {
  LastError& error = last_error();
  try {
    error.storage = message;
    error.text = error.storage.c_str();
  } catch (const std::bad_alloc&) {
    error.text = "out of memory";
  }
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
  } catch (const std::exception& error) {
    return record(HONE_INTERNAL_ERROR, error.what());
  } catch (...) {
    return record(HONE_INTERNAL_ERROR, "an exception of an unknown type");
  }
}

}  // namespace hone::core

const char* hone_last_error() { return hone::core::last_error().text; }

const char* hone_version() { return HONE_VERSION; }
