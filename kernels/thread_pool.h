// Runs a kernel's tasks on the calling thread and some workers.
//
// A step is hundreds of launches of some microseconds each, so workers spin between launches, and
// fall asleep once none has come for a fraction of a millisecond. A launch never waits for a worker
// that has not started on it: one that is asleep, or that the OS has descheduled, costs only its
// share of the work.
//
// Each thread starts on its own run of neighbouring tasks, which is mostly the data that it wrote
// in the launch before, and then takes what the others have left.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>
#include <vector>

namespace hone::kernels {

class ThreadPool {
 public:
  explicit ThreadPool(int threads);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  [[nodiscard]] int threads() const { return static_cast<int>(shares_.size()); }

  // Calls `body(task, thread)` for each task in [0, tasks), and returns when all are done. Calls
  // that overlap have different values of `thread`, below threads(). One run at a time.
  template <typename Body>
  void run(int64_t tasks, const Body& body) {
    dispatch(tasks, &body, [](const void* erased, int64_t task, int thread) {
      (*static_cast<const Body*>(erased))(task, thread);
    });
  }

 private:
  using Call = void (*)(const void* body, int64_t task, int thread);

  static constexpr size_t kCacheLine = 128;  // Apple's; Intel's cores fetch lines in pairs

  struct alignas(kCacheLine) Share {
    std::atomic<int64_t> next = 0;
    int64_t end = 0;
  };

  // The state word: the run's number, whether workers may still join it, and how many are in it.
  static constexpr uint64_t kMembers = (1U << 16U) - 1;
  static constexpr uint64_t kOpen = 1U << 16U;
  static constexpr uint64_t kNextRun = 1U << 17U;

  void dispatch(int64_t tasks, const void* body, Call call);
  void take_tasks(int thread);
  void serve(int thread);
  uint64_t await_run_after(uint64_t run);
  void stop();

  alignas(kCacheLine) std::atomic<uint64_t> state_ = 0;
  const void* body_ = nullptr;
  Call call_ = nullptr;

  alignas(kCacheLine) std::vector<Share> shares_;
  std::atomic<bool> stopping_ = false;
  std::atomic<int> sleepers_ = 0;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<std::thread> workers_;
};

}  // namespace hone::kernels
