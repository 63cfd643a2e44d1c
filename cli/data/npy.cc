#include "cli/data/npy.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <numeric>

#include "cli/data/element_type.h"
#include "cli/data/extents.h"
#include "cli/refusal.h"

namespace hone::cli {
namespace {

// Calls `use` with an unsigned integer of that size, so that an element moves in one instruction.
void with_word_of(size_t size, const auto& use) {
  if (size == 1) return use(uint8_t{});
  if (size == 2) return use(uint16_t{});
  return size == 4 ? use(uint32_t{}) : use(uint64_t{});
}

template <typename Word>
void swap_bytes(Word word, std::span<std::byte> elements) {
  for (size_t offset = 0; offset < elements.size(); offset += sizeof(word)) {
    std::memcpy(&word, &elements[offset], sizeof(word));
    word = static_cast<Word>(__builtin_bswap64(word) >> (64 - 8 * sizeof(word)));
    std::memcpy(&elements[offset], &word, sizeof(word));
  }
}

// In Fortran order, the values that all samples have at one place are neighbours. So several
// samples are copied at once, which then share the pages and cache lines that are read.
template <typename Word>
void gather_fortran(Word word, const std::byte* from, const Shape& shape,
                    std::span<const int64_t> samples, std::byte* to) {
  constexpr size_t kSamplesAtOnce = 16;
  const int64_t elements = volume(with_batch(shape, 1));
  std::array<int64_t, HONE_MAX_RANK + 1> strides = {1};
  std::partial_sum(shape.begin(), shape.end(), strides.begin() + 1, std::multiplies());

  for (size_t first = 0; first < samples.size(); first += kSamplesAtOnce) {
    const size_t end = std::min(first + kSamplesAtOnce, samples.size());
    std::array<int64_t, HONE_MAX_RANK> index = {};
    for (int64_t element = 0, place = 0; element < elements; ++element) {
      for (size_t i = first; i < end; ++i) {
        std::memcpy(to + (i * elements + element) * sizeof(word),
                    from + (place + samples[i]) * sizeof(word), sizeof(word));
      }
      for (size_t axis = shape.size() - 1; axis > 0; --axis) {
        place += strides[axis];
        if (++index[axis] < shape[axis]) break;
        index[axis] = 0;
        place -= strides[axis + 1];
      }
    }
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
  if (header_.fortran_order && shape().size() > 1) {
    with_word_of(element_size, [&](auto word) {
      gather_fortran(word, data(), shape(), samples, gathered_.data());
    });
  } else {
    for (size_t i = 0; i < samples.size(); ++i) {
      std::copy_n(data() + samples[i] * sample_size, sample_size,
                  gathered_.data() + i * sample_size);
    }
  }
  if (header_.swapped) with_word_of(element_size, [&](auto word) { swap_bytes(word, gathered_); });
  return {type(), with_batch(shape(), std::ssize(samples)), gathered_};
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

PendingFile write_npy(const std::filesystem::path& path, const TensorView& tensor) {
  const std::span<const std::byte> bytes = tensor.bytes();
  return {path,
          {format_npy_header(tensor.type(), tensor.shape()),
           {reinterpret_cast<const char*>(bytes.data()), bytes.size()}}};
}

}  // namespace hone::cli
