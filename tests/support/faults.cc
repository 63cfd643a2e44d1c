#include "tests/support/faults.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdarg>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <new>

namespace hone {
namespace {

std::atomic<const Fault*> armed = nullptr;
std::atomic<int64_t> calls_seen = 0;
std::atomic<const char*> first_failed = "";

std::atomic<int64_t> allocations = 0;
std::atomic<int64_t> live_blocks = 0;
std::atomic<int64_t> live_bytes = 0;
std::atomic<int64_t> live_mapped_bytes = 0;

bool is_armed_for(Calls calls) { return armed != nullptr && armed.load()->calls == calls; }

// Whether this call is to fail. If so, sets errno.
bool strikes(Calls calls, const char* function) {
  const Fault* fault = armed;
  if (fault == nullptr || fault->calls != calls) return false;
  const int64_t place = calls_seen++;
  if (place < fault->allowed || (place > fault->allowed && !fault->lasts)) return false;
  if (place == fault->allowed) first_failed = function;
  errno = calls == Calls::kFiles ? fault->error : ENOMEM;
  return true;
}

// The function that this file's one replaces: a sanitizer's, or libc's.
template <auto kFunction>
auto replaced(const char* name) {
  static auto found = reinterpret_cast<decltype(kFunction)>(dlsym(RTLD_NEXT, name));
  return found;
}

void* allocate(size_t size, size_t alignment = alignof(std::max_align_t)) {
  void* memory = nullptr;
  ++allocations;
  if (strikes(Calls::kHeap, "operator new")) return nullptr;
  if (posix_memalign(&memory, std::max(alignment, sizeof(void*)), size) != 0) return nullptr;
  ++live_blocks;
  live_bytes += malloc_usable_size(memory);
  return memory;
}

void* or_throw(void* memory) { return memory != nullptr ? memory : throw std::bad_alloc(); }

void release(void* memory) {
  if (memory == nullptr) return;
  --live_blocks;
  live_bytes -= malloc_usable_size(memory);
  std::free(memory);
}

int64_t whole_pages(size_t bytes) {
  const int64_t page = sysconf(_SC_PAGESIZE);
  return (bytes + page - 1) / page * page;
}

}  // namespace

std::string_view with_fault(const Fault& fault, const std::function<void()>& work) {
  struct Disarm {
    ~Disarm() { armed = nullptr; }
  } const disarm;
  calls_seen = 0;
  first_failed = "";
  armed = &fault;
  work();
  return first_failed.load();
}

int64_t count_allocations(const std::function<void()>& work) {
  const int64_t before = allocations;
  work();
  return allocations - before;
}

Holdings holdings() {
  int64_t descriptors = 0;
  for (int number = 0; number < 64; ++number) descriptors += fcntl(number, F_GETFD) >= 0 ? 1 : 0;
  return {live_blocks, live_mapped_bytes, descriptors};
}

int64_t heap_bytes() { return live_bytes; }

}  // namespace hone

using hone::Calls;
using hone::replaced;
using hone::strikes;

void* operator new(size_t size) { return hone::or_throw(hone::allocate(size)); }
void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return hone::allocate(size);
}
void* operator new(size_t size, std::align_val_t alignment) {
  return hone::or_throw(hone::allocate(size, static_cast<size_t>(alignment)));
}
void operator delete(void* memory) noexcept { hone::release(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept { hone::release(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept {
  hone::release(memory);
}
void operator delete(void* memory, size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  hone::release(memory);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved names.
extern "C" {

void* mmap(void* address, size_t size, int access, int flags, int file, off_t offset) noexcept {
  void* const failed = MAP_FAILED;  // NOLINT(performance-no-int-to-ptr)
  if (strikes(Calls::kPagesAndThreads, "mmap")) return failed;
  void* mapping = replaced<mmap>("mmap")(address, size, access, flags, file, offset);
  if (mapping != failed) hone::live_mapped_bytes += hone::whole_pages(size);
  return mapping;
}

int munmap(void* address, size_t size) noexcept {
  hone::live_mapped_bytes -= hone::whole_pages(size);
  return replaced<munmap>("munmap")(address, size);
}

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*body)(void*),
                   void* argument) noexcept {
  if (strikes(Calls::kPagesAndThreads, "pthread_create")) return EAGAIN;
  return replaced<pthread_create>("pthread_create")(thread, attributes, body, argument);
}

int open(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = (flags & O_CREAT) != 0 ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return strikes(Calls::kFiles, "open") ? -1 : replaced<open>("open")(path, flags, mode);
}

std::FILE* fopen(const char* path, const char* mode) {
  return strikes(Calls::kFiles, "fopen") ? nullptr : replaced<fopen>("fopen")(path, mode);
}

ssize_t write(int file, const void* bytes, size_t size) {
  if (hone::is_armed_for(Calls::kFiles)) size = std::min<size_t>(size, 500);
  return strikes(Calls::kFiles, "write") ? -1 : replaced<write>("write")(file, bytes, size);
}

// No test outlives a power cut, so none need wait for the disk.
int fsync(int /*file*/) { return strikes(Calls::kFiles, "fsync") ? -1 : 0; }

// As on Linux, the file is closed even if this fails.
int close(int file) {
  const int result = replaced<close>("close")(file);
  return strikes(Calls::kFiles, "close") ? -1 : result;
}

int fclose(std::FILE* file) {
  const int result = replaced<fclose>("fclose")(file);
  return strikes(Calls::kFiles, "fclose") ? EOF : result;
}

int rename(const char* from, const char* to) noexcept {
  return strikes(Calls::kFiles, "rename") ? -1 : replaced<rename>("rename")(from, to);
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
