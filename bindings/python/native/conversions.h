// Python's objects as hone.hpp's arguments, and its results as hone.records.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>

#include "bindings/read_options.h"

namespace hone::python {

namespace nb = nanobind;

template <size_t kSize>
struct Literal {
  // NOLINTNEXTLINE(google-explicit-constructor): so that a template can take a string.
  constexpr Literal(const char (&from)[kSize]) { std::copy_n(from, kSize, text); }
  char text[kSize] = {};
};

// Any object, which signatures and the stub call `kName`.
template <Literal kName>
class Annotated : public nb::object {
  static bool accepts(PyObject* /*object*/) { return true; }
  NB_OBJECT_DEFAULT(Annotated, object, kName.text, accepts)
};

template <Literal kName>
Annotated<kName> annotated(const nb::object& object) {
  return nb::borrow<Annotated<kName>>(object);
}

// An instance of hone.records' class `name`.
template <typename... Fields>
nb::object record(const char* name, const Fields&... fields) {
  return nb::module_::import_("hone.records").attr(name)(fields...);
}

inline nb::object to_tuple(const Shape& shape) {
  nb::list extents;
  for (const int64_t extent : shape) extents.append(extent);
  return nb::tuple(extents);
}

// What read_options() reads from.
struct Value {
  nb::object object;

  [[nodiscard]] bool is_null() const { return object.is_none(); }

  [[nodiscard]] Value field(const char* name) const {
    if (!nb::hasattr(object, name)) refuse_as("has no such field");
    return {object.attr(name)};
  }

  template <typename Visit>
  void for_each(const Visit& visit) const {
    if (nb::isinstance<nb::str>(object) || !nb::hasattr(object, "__iter__")) {
      refuse_as("is not a list");
    }
    for (const nb::handle item : object) visit(Value{nb::borrow(item)});
  }

  template <typename T>
  [[nodiscard]] T as() const {
    T result{};
    if (!nb::try_cast(object, result)) refuse_as("is of the wrong type, or out of range");
    return result;
  }

  [[noreturn]] void refuse_as(const char* cause) const {
    bindings::refuse(std::string(nb::repr(object).c_str()) + ' ' + cause);
  }
};

// A file, by its path or as its bytes.
using File = std::variant<std::filesystem::path, std::span<const std::byte>>;

inline File to_file(nb::handle object) {
  if (nb::isinstance<nb::bytes>(object)) {
    const auto bytes = nb::borrow<nb::bytes>(object);
    return std::span(static_cast<const std::byte*>(bytes.data()), bytes.size());
  }
  std::filesystem::path path;
  if (!nb::try_cast(object, path)) throw nb::type_error("expected a path, or a file's bytes");
  return path;
}

}  // namespace hone::python
