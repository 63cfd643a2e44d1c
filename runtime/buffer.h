// Memory straight from the system, for weights and arenas. It reads as zero, becomes resident only
// where it is touched, and goes back to the system, not to the heap, when it is released.
#pragma once

#include <cstddef>
#include <cstdint>

namespace hone::core {

constexpr int64_t bytes_of(int64_t floats) { return floats * int64_t{sizeof(float)}; }

class Buffer {
 public:
  Buffer() = default;
  // Starts on a page, and on a huge page if it can fill one.
  explicit Buffer(int64_t floats);
  Buffer(Buffer&& other) noexcept;
  Buffer& operator=(Buffer&& other) noexcept;
  ~Buffer();

  [[nodiscard]] float* data() const { return data_; }
  [[nodiscard]] int64_t size() const { return size_; }

  // Gives the system the pages that lie wholly within a part that will never be used again.
  void abandon(float* first, int64_t floats) const;

 private:
  float* data_ = nullptr;
  int64_t size_ = 0;
};

// Gives the system what the heap has kept of freed tensors and files. glibc holds on to tens of
// megabytes otherwise; the allocators of Android and Apple's systems need no asking.
void trim_heap();

}  // namespace hone::core
