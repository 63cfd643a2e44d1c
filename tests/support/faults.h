// Makes the system fail on cue, and counts what the program holds of it. Linking this replaces
// operator new and some of libc's functions, for the test and for the library.
#pragma once

#include <cerrno>
#include <cstdint>
#include <functional>
#include <string_view>

namespace hone {

enum class Calls {
  kHeap,             // operator new
  kPagesAndThreads,  // mmap and pthread_create
  kFiles,  // open, fopen, write, fsync, close, fclose and rename. Each write is also cut short
};

struct Fault {
  Calls calls;
  int64_t allowed;     // how many succeed first, on any thread
  bool lasts = false;  // all later ones fail too
  int error = ENOSPC;  // of a call on a file
};

// Returns the name of the first function that failed, or nothing if `work` made too few calls.
std::string_view with_fault(const Fault& fault, const std::function<void()>& work);

// The calls of operator new that `work` makes, on any thread.
int64_t count_allocations(const std::function<void()>& work);

struct Holdings {
  int64_t heap_blocks;
  int64_t mapped_bytes;
  int64_t descriptors;

  bool operator==(const Holdings&) const = default;
};

Holdings holdings();

// With the allocator's rounding, which varies a little.
int64_t heap_bytes();

}  // namespace hone
