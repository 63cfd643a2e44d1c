#include "kernels/thread_pool.h"

#include <chrono>

#include "kernels/float_mode.h"

namespace hone::kernels {
namespace {

// Waking a thread takes about 50 microseconds. This outlasts the gaps between launches, and between
// calls that an app makes back to back.
constexpr std::chrono::microseconds kSpinTime{300};

void relax() {
#if defined(__x86_64__)
  _mm_pause();
#else
  asm volatile("isb");
#endif
}

// Whether `done()` came true within kSpinTime.
template <typename Condition>
bool spin_until(const Condition& done) {
  if (done()) return true;
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  do {
    for (int i = 0; i < 64; ++i) {
      if (done()) return true;
      relax();
    }
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

}  // namespace

ThreadPool::ThreadPool(int threads) : shares_(threads) {
  try {
    for (int thread = 1; thread < threads; ++thread) {
      workers_.emplace_back([this, thread] { serve(thread); });
    }
  } catch (...) {
    stop();
    throw;
  }
}

ThreadPool::~ThreadPool() { stop(); }

void ThreadPool::stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    state_ += kNextRun;
  }
  wake_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void ThreadPool::dispatch(int64_t tasks, const void* body, Call call) {
  if (tasks <= 1 || workers_.empty()) {
    for (int64_t task = 0; task < tasks; ++task) call(body, task, 0);
    return;
  }
  const int64_t count = threads();
  for (int64_t thread = 0; thread < count; ++thread) {
    shares_[thread].next.store((tasks * thread + count - 1) / count, std::memory_order_relaxed);
    shares_[thread].end = (tasks * (thread + 1) + count - 1) / count;
  }
  body_ = body;
  call_ = call;
  state_ += kNextRun + kOpen;
  if (sleepers_ > 0) {
    // A sleeper holds the mutex from its last look at the state until it waits.
    { const std::lock_guard lock(mutex_); }
    wake_.notify_all();
  }
  take_tasks(0);
  state_ -= kOpen;
  const auto all_left = [this] { return (state_ & kMembers) == 0; };
  while (!spin_until(all_left)) std::this_thread::yield();
}

void ThreadPool::take_tasks(int thread) {
  for (int visited = 0; visited < threads(); ++visited) {
    Share& share = shares_[(thread + visited) % threads()];
    while (share.next.load(std::memory_order_relaxed) < share.end) {
      const int64_t task = share.next.fetch_add(1, std::memory_order_relaxed);
      if (task < share.end) call_(body_, task, thread);
    }
  }
}

uint64_t ThreadPool::await_run_after(uint64_t run) {
  const auto has_come = [&] { return state_ / kNextRun != run; };
  if (!spin_until(has_come)) {
    std::unique_lock lock(mutex_);
    ++sleepers_;
    wake_.wait(lock, has_come);
    --sleepers_;
  }
  return state_;
}

void ThreadPool::serve(int thread) {
  const FlushDenormals flush;
  for (uint64_t run = 0; !stopping_;) {
    uint64_t state = await_run_after(run);
    while ((state & kOpen) != 0 && !state_.compare_exchange_weak(state, state + 1)) {
    }
    run = state / kNextRun;
    if ((state & kOpen) != 0) {
      take_tasks(thread);
      --state_;
    }
  }
}

}  // namespace hone::kernels
