#include "runtime/buffer.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <limits>
#include <utility>

#if defined(__GLIBC__)
#include <malloc.h>
#endif

#include "graph/error.h"
#include "graph/shape.h"

namespace hone::core {
namespace {

constexpr int64_t kHugePage = 2 << 20;

int64_t page_bytes() { return sysconf(_SC_PAGESIZE); }

int64_t bytes_to_boundary(const void* address, int64_t alignment) {
  return static_cast<int64_t>(-reinterpret_cast<uintptr_t>(address) % alignment);
}

void unmap(void* first, int64_t bytes) {
  if (bytes > 0) munmap(first, bytes);
}

}  // namespace

Buffer::Buffer(int64_t floats) : size_(floats) {
  if (floats == 0) return;
  if (floats > std::numeric_limits<ptrdiff_t>::max() / 8) {
    fail(ErrorKind::kOutOfMemory, floats, " floats are more than this system can address");
  }
  const int64_t bytes = round_up(bytes_of(floats), page_bytes());
  const int64_t slack = bytes >= kHugePage ? kHugePage : 0;
  void* mapping =
      mmap(nullptr, bytes + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) {  // NOLINT(performance-no-int-to-ptr)
    fail(ErrorKind::kOutOfMemory, "the system refused ", divide_up(bytes, 1 << 20), " MiB");
  }
  const int64_t skipped = slack > 0 ? bytes_to_boundary(mapping, kHugePage) : 0;
  std::byte* first = static_cast<std::byte*>(mapping) + skipped;
  unmap(mapping, skipped);
  unmap(first + bytes, slack - skipped);
  data_ = reinterpret_cast<float*>(first);
#if defined(MADV_HUGEPAGE)
  // The tail stays on small pages, so no more than `bytes` is ever resident.
  if (slack > 0) madvise(first, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
}

Buffer::Buffer(Buffer&& other) noexcept { *this = std::move(other); }

Buffer& Buffer::operator=(Buffer&& other) noexcept {
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
  return *this;
}

Buffer::~Buffer() { unmap(data_, bytes_of(size_)); }

void Buffer::abandon(float* first, int64_t floats) const {
  const int64_t page = page_bytes();
  const int64_t begin = round_up(bytes_of(first - data_), page);
  const int64_t end = bytes_of(first + floats - data_) / page * page;
  if (begin < end) madvise(reinterpret_cast<std::byte*>(data_) + begin, end - begin, MADV_DONTNEED);
}

void trim_heap() {
#if defined(__GLIBC__)
  // In a process with another allocator, the first call sets glibc's up, which is not thread-safe.
  [[maybe_unused]] static const int first = malloc_trim(0);
  malloc_trim(0);
#endif
}

}  // namespace hone::core
