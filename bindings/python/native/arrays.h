// NumPy arrays as hone's tensors, and back.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <hone/hone.hpp>
#include <list>

namespace hone::python {

namespace nb = nanobind;

// Views of an argument that is one array, a list of them or a mapping from names. An array that is
// dense and row-major already is not copied. Make and destroy it with the GIL held.
class Arguments {
 public:
  explicit Arguments(nb::handle arrays);

  [[nodiscard]] Tensors tensors() const { return views_; }

 private:
  using Array = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

  TensorView keep(nb::handle array);

  std::vector<Array> arrays_;
  std::list<std::string> names_;
  std::vector<TensorView> views_;
};

using Floats = nb::ndarray<nb::numpy, float>;

// These take over the memory.
nb::list to_arrays(Outputs outputs);
Floats to_array(std::vector<float> values);

// As NumPy calls it: "float32".
const char* name_of(hone_type type);

}  // namespace hone::python
