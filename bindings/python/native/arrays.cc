#include "bindings/python/native/arrays.h"

#include <nanobind/stl/string.h>

#include "bindings/read_options.h"

namespace hone::python {
namespace {

using Code = nb::dlpack::dtype_code;

struct ElementType {
  hone_type type;
  const char* name;
  Code code;
  uint8_t bits;

  [[nodiscard]] nb::dlpack::dtype dtype() const { return {static_cast<uint8_t>(code), bits, 1}; }
};

constexpr auto kTypes = std::to_array<ElementType>({
    {HONE_FLOAT32, "float32", Code::Float, 32},
    {HONE_UINT8, "uint8", Code::UInt, 8},
    {HONE_INT8, "int8", Code::Int, 8},
    {HONE_UINT16, "uint16", Code::UInt, 16},
    {HONE_INT16, "int16", Code::Int, 16},
    {HONE_INT32, "int32", Code::Int, 32},
    {HONE_INT64, "int64", Code::Int, 64},
    {HONE_BOOL, "bool", Code::Bool, 8},
    {HONE_FLOAT16, "float16", Code::Float, 16},
    {HONE_FLOAT64, "float64", Code::Float, 64},
    {HONE_UINT32, "uint32", Code::UInt, 32},
    {HONE_UINT64, "uint64", Code::UInt, 64},
    {HONE_BFLOAT16, "bfloat16", Code::Bfloat, 16},
});

template <typename Condition>
const ElementType& find_type(const Condition& condition) {
  const auto found = std::find_if(kTypes.begin(), kTypes.end(), condition);
  if (found == kTypes.end()) throw nb::type_error("an array's elements must be real numbers");
  return *found;
}

const ElementType& element_type(hone_type type) {
  return find_type([&](const ElementType& each) { return each.type == type; });
}

// A dense, aligned, row-major copy in the host's byte order.
nb::object tidy_copy(nb::handle array) {
  if (!nb::hasattr(array, "dtype")) {
    throw nb::type_error("expected a NumPy array, a list of them, or a dict of them by name");
  }
  const nb::module_ numpy = nb::module_::import_("numpy");
  const nb::object any = numpy.attr("asarray")(array);
  return any.attr("astype")(any.attr("dtype").attr("newbyteorder")("="), "C");
}

// Returns the value in its new place, and what frees it once no array needs it.
template <typename T>
std::pair<T*, nb::capsule> hand_over(T value) {
  auto owned = std::make_unique<T>(std::move(value));
  nb::capsule owner(owned.get(), [](void* held) noexcept { delete static_cast<T*>(held); });
  return {owned.release(), std::move(owner)};
}

}  // namespace

Arguments::Arguments(nb::handle arrays) {
  if (nb::isinstance<nb::list>(arrays) || nb::isinstance<nb::tuple>(arrays)) {
    for (const nb::handle array : arrays) views_.push_back(keep(array));
  } else if (nb::hasattr(arrays, "keys")) {
    for (const nb::handle key : arrays) {
      names_.push_back(bindings::without_nul(nb::cast<std::string>(nb::str(key))));
      views_.push_back(keep(nb::object(arrays[key])).named(names_.back().c_str()));
    }
  } else if (!arrays.is_none()) {
    views_.push_back(keep(arrays));
  }
}

TensorView Arguments::keep(nb::handle array) {
  Array& kept = arrays_.emplace_back();
  const auto take = [&kept](nb::handle from) {
    return nb::try_cast(from, kept, /*convert=*/false) && kept.is_valid() &&
           reinterpret_cast<uintptr_t>(kept.data()) % kept.itemsize() == 0;
  };
  if (!take(array) && !take(tidy_copy(array))) {
    throw nb::type_error("an array's elements must be real numbers");
  }
  return {find_type([&](const ElementType& each) { return each.dtype() == kept.dtype(); }).type,
          std::span(kept.shape_ptr(), kept.ndim()),
          std::span(static_cast<const std::byte*>(kept.data()), kept.nbytes())};
}

nb::list to_arrays(Outputs outputs) {
  const auto [held, owner] = hand_over(std::move(outputs));
  nb::list arrays;
  for (const TensorView& view : held->views()) {
    const Shape shape = view.shape();
    const std::vector<size_t> extents(shape.begin(), shape.end());
    arrays.append(nb::ndarray<nb::numpy>(const_cast<std::byte*>(view.bytes().data()),
                                         extents.size(), extents.data(), owner, nullptr,
                                         element_type(view.type()).dtype()));
  }
  return arrays;
}

Floats to_array(std::vector<float> values) {
  const auto [held, owner] = hand_over(std::move(values));
  return {held->data(), {held->size()}, owner};
}

const char* name_of(hone_type type) { return element_type(type).name; }

}  // namespace hone::python
