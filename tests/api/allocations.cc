#include "tests/api/allocations.h"

#include <atomic>
#include <cstdlib>
#include <limits>
#include <new>

namespace hone {
namespace {

constexpr int64_t kPlenty = std::numeric_limits<int64_t>::max();

std::atomic<int64_t> allocations_left = kPlenty;

}  // namespace

int64_t count_allocations(const std::function<void()>& work) {
  const int64_t before = allocations_left;
  work();
  return before - allocations_left;
}

void limit_allocations(int64_t allowed, const std::function<void()>& work) {
  allocations_left = allowed;
  work();
  allocations_left = kPlenty;
}

}  // namespace hone

void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return hone::allocations_left-- > 0 ? std::malloc(size) : nullptr;
}

void* operator new(size_t size) {
  if (void* memory = operator new(size, std::nothrow)) return memory;
  throw std::bad_alloc();
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept { std::free(memory); }
