#pragma once

#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace hone::kernels {

// Flushes denormals to zero on this thread while it lives, then restores the floating-point state.
// Decaying gradients and moments reach that range, where some cores are a hundred times slower.
class FlushDenormals {
 public:
  FlushDenormals() { write(saved_ | kFlushBits); }
  ~FlushDenormals() { write(saved_); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

 private:
#if defined(__x86_64__)
  static constexpr uint64_t kFlushBits = 0x8040;  // MXCSR's FTZ and DAZ
  static uint64_t read() { return _mm_getcsr(); }
  static void write(uint64_t state) { _mm_setcsr(static_cast<unsigned>(state)); }
#else
  static constexpr uint64_t kFlushBits = 1U << 24U;  // FPCR's FZ
  static uint64_t read() {
    uint64_t state = 0;
    asm volatile("mrs %0, fpcr" : "=r"(state));
    return state;
  }
  static void write(uint64_t state) { asm volatile("msr fpcr, %0" : : "r"(state)); }
#endif

  uint64_t saved_ = read();
};

}  // namespace hone::kernels
