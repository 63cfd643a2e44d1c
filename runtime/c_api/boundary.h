// What every function of hone.h does at the edge: it lets no exception out, trusts no pointer to be
// set, and writes no byte beyond a struct's stated size.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "graph/error.h"
#include "graph/shape.h"
#include "hone/hone.h"

namespace hone::core {

// As many whole characters as fit, and a NUL. Returns their length.
size_t copy_text(std::string_view text, std::span<char> room) noexcept;

// Inside a catch block: keeps the exception's text for hone_last_error(), and gives its status.
hone_status record_exception() noexcept;

template <typename Action>
hone_status guarded(const Action& action) noexcept {
  try {
    action();
    return HONE_OK;
  } catch (...) {
    return record_exception();
  }
}

template <typename T>
T* not_null(T* pointer, std::string_view name) {
  if (pointer == nullptr) fail(ErrorKind::kInvalidArgument, '`', name, "` is null");
  return pointer;
}

template <typename T>
std::span<const T> list_of(const T* first, size_t count, std::string_view name) {
  if (count > PTRDIFF_MAX / sizeof(T)) {
    fail(ErrorKind::kInvalidArgument, '`', name, "` cannot have a size of ", count);
  }
  return {count > 0 ? not_null(first, name) : first, count};
}

inline std::span<const std::byte> file_of(const void* bytes, size_t size, std::string_view name) {
  return list_of(static_cast<const std::byte*>(bytes), size, name);
}

inline std::string glob_of(const char* glob) { return glob != nullptr ? glob : "*"; }

inline std::vector<std::string> strings_of(const char* const* first, size_t count,
                                           std::string_view name) {
  std::vector<std::string> list;
  for (const char* each : list_of(first, count, name)) list.emplace_back(not_null(each, name));
  return list;
}

template <typename List>
const auto& element(const List& list, size_t index, std::string_view what) {
  if (index >= list.size()) {
    fail(ErrorKind::kInvalidArgument, "there is no ", what, " ", index, ": the count is ",
         list.size());
  }
  return list[index];
}

// C lets an enum hold any number, which C++ may not load as that enum.
template <typename Enum>
int number_of(const Enum& value) {
  static_assert(sizeof(Enum) == sizeof(int));
  int number = 0;
  std::memcpy(&number, &value, sizeof(number));
  return number;
}

// The entry of `table` that an enum of hone.h stands for.
template <typename Table, typename Enum>
auto look_up(const Table& table, const Enum& value, std::string_view name) {
  const int number = number_of(value);
  if (number < 0 || number >= std::ssize(table)) {
    fail(ErrorKind::kInvalidArgument, number, " is no ", name);
  }
  return table[number];
}

// How much of a struct that can grow both the caller and this library know.
template <typename Struct>
size_t shared_size(const Struct* given, std::string_view name) {
  const size_t size = not_null(given, name)->struct_size;
  if (size <= sizeof(size_t) || size % alignof(size_t) != 0) {
    fail(ErrorKind::kInvalidArgument, "the struct_size of `", name, "` is ", size,
         ", and has to be the struct's sizeof");
  }
  return std::min(size, sizeof(Struct));
}

template <typename Struct>
void fill(Struct* given, std::string_view name, std::type_identity_t<Struct> value) {
  const size_t size = shared_size(given, name);
  value.struct_size = given->struct_size;
  std::memcpy(given, &value, size);
}

// Sets the `rank` and `shape` of one of hone.h's structs.
template <typename Struct>
Struct with_shape(Struct described, std::span<const int64_t> shape) {
  if (shape.size() > HONE_MAX_RANK) {
    fail(ErrorKind::kUnsupported, "the shape ", to_string(shape), " has too many axes");
  }
  described.rank = static_cast<decltype(described.rank)>(shape.size());
  std::copy(shape.begin(), shape.end(), described.shape);
  return described;
}

}  // namespace hone::core
