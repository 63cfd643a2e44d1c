// How threads share a session.
//
// A call holds both mutexes, the worker's first, with two exceptions. A step lets go of the state
// while its kernels run, as they only read it. And a call that changes no state, and needs no
// program or arena made, holds the state alone. So it waits for a step's commit, not for the step.
#pragma once

#include <atomic>
#include <mutex>

namespace hone::core {

// A thread that unlocks it and locks it again at once comes after one that was waiting. With a
// plain mutex, a loop of steps would keep a waiter out for as long as it runs.
class FairMutex {
 public:
  void lock() {
    const std::lock_guard next_in_line(queue_);
    mutex_.lock();
  }
  void unlock() { mutex_.unlock(); }

 private:
  std::mutex queue_;
  std::mutex mutex_;
};

struct Turns {
  FairMutex worker;
  FairMutex state;
  std::atomic<bool> is_cancelled = false;
};

// Lets go of a mutex that is held, for as long as it lives.
class Unlocked {
 public:
  explicit Unlocked(FairMutex& mutex) : mutex_(mutex) { mutex_.unlock(); }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() { mutex_.lock(); }

 private:
  FairMutex& mutex_;
};

}  // namespace hone::core
