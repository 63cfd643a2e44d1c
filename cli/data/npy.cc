#include "cli/data/npy.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <numeric>

#include "cli/data/element_type.h"
#include "cli/data/extents.h"
#include "cli/refusal.h"

namespace hone::cli {
namespace {

std::vector<int64_t> without_unit_axes(const Shape& shape) {
  std::vector<int64_t> extents(shape.begin(), shape.end());
  std::erase(extents, 1);
  return extents;
}

void swap_bytes(std::span<std::byte> elements, size_t element_size) {
  for (auto element = elements.begin(); element != elements.end(); element += element_size) {
    std::reverse(element, element + element_size);
  }
}

}  // namespace

NpyArray::NpyArray(const std::filesystem::path& path)
    : path_(path), file_(path), header_(parse_npy_header(file_.bytes())) {}

NpyArray NpyArray::open(const std::filesystem::path& path) {
  try {
    return NpyArray(path);
  } catch (const std::runtime_error& error) {
    refuse("cannot read {}: {}", path.string(), error.what());
  }
}

bool NpyArray::adopt_shape(const Shape& shape) {
  // An axis of extent 1 moves no element, in either axis order.
  if (without_unit_axes(shape) != without_unit_axes(header_.shape)) return false;
  header_.shape = shape;
  return true;
}

TensorView NpyArray::gather(std::span<const int64_t> samples) {
  const size_t element_size = element_type(type()).size;
  const size_t sample_size = volume(with_batch(shape(), 1), element_size);
  gathered_.resize(samples.size() * sample_size);
  for (size_t i = 0; i < samples.size(); ++i) {
    const auto to = std::span(gathered_).subspan(i * sample_size, sample_size);
    if (header_.fortran_order && shape().size() > 1) {
      copy_fortran_sample(samples[i], to);
    } else {
      std::copy_n(data() + samples[i] * sample_size, sample_size, to.begin());
    }
  }
  if (header_.swapped) swap_bytes(gathered_, element_size);
  return {type(), with_batch(shape(), std::ssize(samples)), gathered_};
}

void NpyArray::copy_fortran_sample(int64_t sample, std::span<std::byte> to) const {
  const size_t element_size = element_type(type()).size;
  std::array<int64_t, HONE_MAX_RANK> index = {sample};
  for (auto element = to.begin(); element != to.end(); element += element_size) {
    int64_t place = 0;
    for (size_t axis = shape().size(); axis-- > 0;) place = place * shape()[axis] + index[axis];
    std::copy_n(data() + place * element_size, element_size, element);
    for (size_t axis = shape().size() - 1; axis > 0 && ++index[axis] == shape()[axis]; --axis) {
      index[axis] = 0;
    }
  }
}

TensorView NpyArray::whole() {
  const size_t element_size = element_type(type()).size;
  const size_t size = volume(shape(), element_size);
  if (size == 0) return {type(), shape()};
  if (!header_.swapped && !header_.fortran_order && header_.data_offset % element_size == 0) {
    return {type(), shape(), {data(), size}};
  }
  std::vector<int64_t> samples(shape().empty() ? 1 : shape()[0]);
  std::iota(samples.begin(), samples.end(), 0);
  return gather(samples);
}

void write_npy(const std::filesystem::path& path, const TensorView& tensor) {
  const std::string header = format_npy_header(tensor.type(), tensor.shape());
  std::ofstream file(path, std::ios::binary);
  file << header;
  file.write(reinterpret_cast<const char*>(tensor.bytes().data()), std::ssize(tensor.bytes()));
  file.close();
  if (!file) refuse("cannot write {}: {}", path.string(), system_cause());
}

}  // namespace hone::cli
