// A vector whose first few elements lie in the object itself, for shapes and operands.
//
// A graph has several such lists for each node. On the heap they are most of its allocations, and
// the passes over a large graph wait for memory. Unlike a std::vector's, the elements of a short
// list move with it, so a pointer to them does not outlast a move.
#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <span>
#include <stdexcept>
#include <vector>

namespace hone::core {

template <std::integral T>
class ShortList {
 public:
  using value_type = T;
  using iterator = T*;
  using const_iterator = const T*;

  ShortList() = default;
  explicit ShortList(size_t count, T value = 0) { resize(count, value); }
  ShortList(std::initializer_list<T> values) { assign(values); }
  template <std::forward_iterator Iterator>
  ShortList(Iterator first, Iterator last) {
    insert(end(), first, last);
  }
  // NOLINTBEGIN(google-explicit-constructor): the same list
  ShortList(const std::vector<T>& values) { assign(values); }
  operator std::vector<T>() const { return {begin(), end()}; }
  // NOLINTEND(google-explicit-constructor)

  ShortList(const ShortList& other) { assign(other); }
  ShortList(ShortList&& other) noexcept { take(other); }
  ShortList& operator=(const ShortList& other) {
    if (this != &other) assign(other);
    return *this;
  }
  ShortList& operator=(ShortList&& other) noexcept {
    if (this == &other) return *this;
    release();
    take(other);
    return *this;
  }
  ~ShortList() { release(); }

  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] T* data() { return data_; }
  [[nodiscard]] const T* data() const { return data_; }
  [[nodiscard]] T* begin() { return data_; }
  [[nodiscard]] const T* begin() const { return data_; }
  [[nodiscard]] T* end() { return data_ + size_; }
  [[nodiscard]] const T* end() const { return data_ + size_; }
  [[nodiscard]] auto rbegin() { return std::reverse_iterator(end()); }
  [[nodiscard]] auto rbegin() const { return std::reverse_iterator(end()); }
  [[nodiscard]] auto rend() { return std::reverse_iterator(begin()); }
  [[nodiscard]] auto rend() const { return std::reverse_iterator(begin()); }

  // Through a span, so that the standard library's assertions check the index.
  T& operator[](size_t index) { return std::span(data_, size_)[index]; }
  const T& operator[](size_t index) const { return std::span(data_, size_)[index]; }
  [[nodiscard]] T& front() { return (*this)[0]; }
  [[nodiscard]] const T& front() const { return (*this)[0]; }
  [[nodiscard]] T& back() { return (*this)[size_ - 1]; }
  [[nodiscard]] const T& back() const { return (*this)[size_ - 1]; }
  [[nodiscard]] T at(size_t index) const {
    if (index >= size_) throw std::out_of_range("a list is too short");
    return data_[index];
  }

  void push_back(T value) { *open(end(), 1) = value; }
  void pop_back() { erase(&back()); }
  void clear() { size_ = 0; }
  void resize(size_t count, T value = 0) {
    if (count > size_) insert(end(), count - size_, value);
    size_ = static_cast<uint32_t>(count);
  }
  void insert(const T* place, T value) { *open(place, 1) = value; }
  void insert(const T* place, size_t count, T value) {
    std::fill_n(open(place, count), count, value);
  }
  // The values may not be of this list.
  template <std::forward_iterator Iterator>
  void insert(const T* place, Iterator first, Iterator last) {
    std::copy(first, last, open(place, std::distance(first, last)));
  }
  void insert(const T* place, std::initializer_list<T> values) {
    insert(place, values.begin(), values.end());
  }
  T* erase(T* first, T* last) {
    size_ = static_cast<uint32_t>(std::move(last, end(), first) - data_);
    return first;
  }
  T* erase(T* place) { return erase(place, place + 1); }
  void remove(T value) { erase(std::remove(begin(), end(), value), end()); }

  friend bool operator==(const ShortList& a, const ShortList& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }
  friend std::strong_ordering operator<=>(const ShortList& a, const ShortList& b) {
    const auto [in_a, in_b] = std::mismatch(a.begin(), a.end(), b.begin(), b.end());
    return in_a != a.end() && in_b != b.end() ? *in_a <=> *in_b : a.size_ <=> b.size_;
  }

 private:
  static constexpr uint32_t kInline = 4;

  void assign(std::span<const T> values);
  // Makes a gap of so many elements, and returns its start.
  T* open(const T* place, size_t count);
  void take(ShortList& other) noexcept;
  void release() noexcept;

  std::array<T, kInline> inline_ = {};
  T* data_ = inline_.data();
  uint32_t size_ = 0;
  uint32_t capacity_ = kInline;
};

extern template class ShortList<int32_t>;
extern template class ShortList<int64_t>;

}  // namespace hone::core
