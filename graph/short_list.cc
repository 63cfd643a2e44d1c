#include "graph/short_list.h"

#include <limits>
#include <new>
#include <utility>

namespace hone::core {

template <std::integral T>
void ShortList<T>::assign(std::span<const T> values) {
  size_ = 0;
  std::ranges::copy(values, open(data_, values.size()));
}

template <std::integral T>
T* ShortList<T>::open(const T* place, size_t count) {
  const ptrdiff_t index = place - data_;
  if (count > capacity_ - size_) {
    if (count >= std::numeric_limits<int32_t>::max() - size_) throw std::bad_alloc();
    const uint32_t capacity = size_ + std::max(static_cast<uint32_t>(count), size_);
    T* const larger = new T[capacity];
    std::copy(begin(), end(), larger);
    release();
    data_ = larger;
    capacity_ = capacity;
  }
  std::copy_backward(data_ + index, end(), end() + count);
  size_ += static_cast<uint32_t>(count);
  return data_ + index;
}

template <std::integral T>
void ShortList<T>::take(ShortList& other) noexcept {
  inline_ = other.inline_;
  size_ = std::exchange(other.size_, 0);
  capacity_ = std::exchange(other.capacity_, kInline);
  T* const theirs = std::exchange(other.data_, other.inline_.data());
  data_ = capacity_ == kInline ? inline_.data() : theirs;
}

template <std::integral T>
void ShortList<T>::release() noexcept {
  if (data_ != inline_.data()) delete[] data_;
}

template class ShortList<int32_t>;
template class ShortList<int64_t>;

}  // namespace hone::core
